#include "core/channel/catalog.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/dates.h"
#include "base/text.h"
#include "core/dist/upgrade.h"
#include "formats/json.h"

namespace rockpack {
namespace {

constexpr int schema = 1;

struct Page {
  std::string key;
  const char* kind;
  const char* array;  // The array that a page of this kind always has.
};

Page names_page() { return {"catalog.json", "rockpack-catalog", "names"}; }

Page files_page(const std::string& name) {
  return {"catalog/" + percent_encode(normalize_project_name(name)) + ".json", "rockpack-catalog-page",
          "files"};
}

// Parses a page, or makes an empty one, and passes it to `use`. Pages are edited as JSON documents, so that
// fields which a later release has added are kept.
Json visit_page(const Store& store, const Page& page, const std::optional<std::string>& text,
                const std::function<void(Json&)>& use) {
  Json document = text ? parse_stored(*text, store.url(page.key), page.kind, schema)
                       : Json{{"kind", page.kind}, {"schema", schema}, {page.array, Json::array()}};
  try {
    use(document);
  } catch (const Json::exception& error) {
    throw Error(fmt::format("{} is damaged: {}", store.url(page.key), error.what()));
  }
  return document;
}

void edit_page(const Store& store, const Page& page, const std::function<void(Json&)>& edit) {
  store.update({page.key, "application/json", [&](const std::optional<std::string>& text) {
                  return to_json_text(visit_page(store, page, text, edit));
                }});
}

Json listing_to_json(const Listing& listing) {
  Json file{{"path", listing.path},
            {"sha256", listing.sha256},
            {"size", listing.size},
            {"name", listing.name},
            {"version", listing.version},
            {"format", listing.format},
            {"platform", listing.platform.text},
            {"python", listing.python.text},
            {"gpus", listing.gpus},
            {"device_targets", listing.device_targets}};
  if (has_host(listing.split_role)) file["host"] = listing.host;
  if (needs_device_package(listing.split_role)) file["needs_device_package"] = true;
  if (listing.published != 0) file["published"] = format_time(listing.published);
  for (const auto& [gpu, verdict] : listing.verdicts) file["verdicts"][gpu] = to_string(verdict);
  if (!listing.machine_needs.empty()) file["machine_needs"] = listing.machine_needs;
  if (listing.has_debug_files) file["debug_files"] = true;
  if (!listing.batch.empty()) file["batch"] = listing.batch;
  return file;
}

Json needs_to_json(const FileNeeds& needs) {
  Json json = Json::object();
  if (!needs.requirements.empty()) json["requirements"] = needs.requirements;
  if (!needs.siblings.empty()) json["siblings"] = needs.siblings;
  if (!needs.glibc.empty()) json["glibc"] = needs.glibc;
  if (!needs.python_limit.empty()) json["python"] = needs.python_limit;
  if (needs.suits_any_gpu) json["any_gpu"] = true;
  return json;
}

FileNeeds parse_needs(const Json& json) {
  return {json.value("requirements", std::vector<std::string>()),
          json.value("siblings", std::vector<std::string>()), json.value("glibc", ""),
          json.value("python", ""), json.value("any_gpu", false)};
}

// Writes the fields that can change after a file is listed. listing_to_json() writes the others, once.
void write_state(const Listing& listing, Json& file) {
  if (listing.needs && !file.contains("needs")) file["needs"] = needs_to_json(*listing.needs);
  file.erase("withdrawal");
  if (listing.withdrawal)
    file["withdrawal"] = {{"reason", listing.withdrawal->reason}, {"hidden", listing.withdrawal->is_hidden}};
  file.erase("unsettled");
  if (listing.is_unsettled) file["unsettled"] = true;
  if (listing.yanked) file["yanked"] = *listing.yanked;
  if (listing.has_failure_report) file["failure_report"] = true;
  if (listing.is_superseded || file.contains("superseded")) file["superseded"] = listing.is_superseded;
  if (!listing.claims.empty()) file["claims"] = Json::object();
  for (const auto& [path, time] : listing.claims) file["claims"][path] = format_time(time);
}

Listing parse_listing(Json file) {
  upgrade_listing(file);
  Listing listing{
      {.path = file.at("path"),
       .sha256 = file.at("sha256"),
       .size = file.at("size"),
       .name = file.at("name"),
       .version = file.at("version"),
       .format = file.at("format"),
       .platform = parse_platform(file.at("platform").get<std::string>()),
       .gpus = file.at("gpus"),
       .device_targets = file.at("device_targets"),
       .split_role = split_role_of(file.contains("host"), file.value("needs_device_package", false)),
       .host = file.value("host", "")}};
  listing.python =
      parse_python_abi(file.at("python").get<std::string>(), listing.platform.kind != Platform::Kind::pure);
  listing.published = parse_time(file.value("published", "")).value_or(0);
  listing.machine_needs = file.value("machine_needs", std::vector<std::string>());
  using Texts = std::map<std::string, std::string>;
  for (const auto& [gpu, verdict] : file.value("verdicts", Texts()))
    listing.verdicts[gpu] = parse_verdict(verdict);
  for (const auto& [path, time] : file.value("claims", Texts()))
    listing.claims[path] = parse_time(time).value_or(0);
  if (file.contains("yanked")) listing.yanked = file["yanked"].get<std::string>();
  listing.has_failure_report = file.value("failure_report", false);
  listing.is_superseded = file.value("superseded", false);
  listing.has_debug_files = file.value("debug_files", false);
  listing.batch = file.value("batch", "");
  if (file.contains("needs")) listing.needs = parse_needs(file["needs"]);
  if (file.contains("withdrawal"))
    listing.withdrawal = Withdrawal{file["withdrawal"].at("reason"), file["withdrawal"].at("hidden")};
  listing.is_unsettled = file.value("unsettled", false);
  if (!is_contained_path(listing.path))
    throw Error(fmt::format("the catalog lists {}, which is outside the channel", listing.path),
                ExitCode::check_failed);
  return listing;
}

CatalogPage parse_page(const Json& document) {
  CatalogPage page;
  for (const Json& file : document.at("files")) page.files.push_back(parse_listing(file));
  for (const Json& file : document.value("pruning", Json::array()))
    page.pruning.push_back(parse_listing(file));
  return page;
}

// Only the state of an existing entry is rewritten. Its other fields stay exactly as they were written, since
// the release of rockpack that wrote them compares them with the signed statement.
void write_page(const CatalogPage& page, Json& document) {
  std::map<std::string, Json> entries;
  for (Json& file : document.at("files")) entries[file.at("path")].swap(file);
  for (Json& file : document["pruning"]) entries[file.at("path")].swap(file);
  for (const auto& [array, listings] :
       {std::pair("files", &page.files), std::pair("pruning", &page.pruning)}) {
    Json& files = document[array] = Json::array();
    for (const Listing& listing : *listings) {
      auto earlier = entries.extract(listing.path);
      write_state(listing,
                  files.emplace_back(earlier ? std::move(earlier.mapped()) : listing_to_json(listing)));
    }
  }
  if (page.pruning.empty()) document.erase("pruning");
}

ChannelSettings parse_settings(const Json& document) {
  ChannelSettings settings{.public_url = document.value("public_url", ""), .acl = document.value("acl", "")};
  if (document.contains("for_bucket")) settings.is_for_bucket = document["for_bucket"].get<bool>();
  if (!document.contains("policy")) return settings;
  const Json& json = document["policy"];
  ChannelConfig& policy = settings.policy.emplace();
  policy.require = parse_level(json.at("require"));
  policy.accept_emulated = json.at("accept_emulated");
  policy.every_family_member = json.at("every_family_member");
  if (!json.at("max_growth").is_null()) policy.max_growth = json["max_growth"].get<double>();
  policy.keep_gpus = json.at("keep_gpus");
  policy.conda_shards = json.at("conda_shards");
  return settings;
}

void write_settings(const ChannelSettings& settings, Json& document) {
  if (!settings.public_url.empty()) document["public_url"] = settings.public_url;
  if (!settings.acl.empty()) document["acl"] = settings.acl;
  if (settings.is_for_bucket) document["for_bucket"] = *settings.is_for_bucket;
  if (!settings.policy) return;
  const ChannelConfig& policy = *settings.policy;
  Json& json = document["policy"];
  json["require"] = to_string(policy.require);
  json["accept_emulated"] = policy.accept_emulated;
  json["every_family_member"] = policy.every_family_member;
  json["max_growth"] = policy.max_growth ? Json(*policy.max_growth) : Json();
  json["keep_gpus"] = policy.keep_gpus;
  json["conda_shards"] = policy.conda_shards;
}

void read_names_page(const Store& store, const std::function<void(Json&)>& use) {
  const Page page = names_page();
  const std::optional<std::string> text = store.read(page.key);
  if (!text) {
    throw Error(
        Diagnostic{.message = fmt::format("there is no channel at {}: it has no {}", store.url(""), page.key),
                   .help = "name the place that `rockpack publish --to` wrote, not its simple/ or conda/"});
  }
  visit_page(store, page, text, use);
}

}  // namespace

std::vector<std::string> Catalog::names() const {
  std::vector<std::string> names;
  read_names_page(store_, [&](const Json& document) { document.at("names").get_to(names); });
  return names;
}

std::vector<std::string> Catalog::names_so_far() const {
  return store_.read(names_page().key) ? names() : std::vector<std::string>();
}

ChannelSettings Catalog::settings() const {
  ChannelSettings settings;
  visit_page(store_, names_page(), store_.read(names_page().key),
             [&](const Json& document) { settings = parse_settings(document); });
  return settings;
}

CatalogPages Catalog::all_pages(CatalogPages known) const {
  std::vector<CatalogPages::value_type*> unread;
  for (const std::string& name : names())
    if (const auto [entry, is_new] = known.try_emplace(name); is_new) unread.push_back(&*entry);
  over_connections(unread.size(), [&](size_t index) { unread[index]->second = page(unread[index]->first); });
  return known;
}

CatalogPage Catalog::page(const std::string& name) const {
  const Page stored = files_page(name);
  CatalogPage page;
  visit_page(store_, stored, store_.read(stored.key),
             [&](const Json& document) { page = parse_page(document); });
  return page;
}

CatalogPage Catalog::edit(const std::string& name, const std::function<void(CatalogPage&)>& change) const {
  CatalogPage page;
  edit_page(store_, files_page(name), [&](Json& document) {
    page = parse_page(document);
    change(page);
    write_page(page, document);
  });
  return page;
}

void Catalog::edit_settings(const std::function<void(ChannelSettings&)>& change,
                            const std::vector<std::string>& new_names) const {
  edit_page(store_, names_page(), [&](Json& document) {
    auto names = document.at("names").get<std::set<std::string>>();
    names.insert(new_names.begin(), new_names.end());
    document["names"] = names;
    // rockpack 0.2 kept the front page's releases under this key. Nothing updates it now, so it is removed
    // before it goes stale.
    document.erase("offers");
    ChannelSettings settings = parse_settings(document);
    change(settings);
    write_settings(settings, document);
  });
}

const Listing* find_listing(const std::vector<Listing>& listings, const std::string& path) {
  const auto found = std::ranges::find(listings, path, &Listing::path);
  return found == listings.end() ? nullptr : &*found;
}

}  // namespace rockpack
