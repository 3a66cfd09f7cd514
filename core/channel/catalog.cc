#include "core/channel/catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "core/dist/record_json.h"
#include "core/dist/required_runs.h"
#include "core/rocm/gpus.h"
#include "core/rocm/splitting.h"
#include "formats/json.h"
#include "formats/wheel_file.h"

namespace rockpack {
namespace {

constexpr int schema = 1;

// A document that holds one array.
struct Page {
  std::string key;
  const char* kind;
  const char* array;
};

Page names_page() { return {"catalog.json", "rockpack-catalog", "names"}; }

Page files_page(const std::string& name) {
  return {"catalog/" + percent_encode(normalize_project_name(name)) + ".json", "rockpack-catalog-page",
          "files"};
}

// Calls `use` with the array, and returns the document with whatever fields a later release may have added.
Json visit_page(const Store& store, const Page& page, const std::optional<std::string>& text,
                const std::function<void(Json&)>& use) {
  Json document = text ? parse_stored(*text, store.url(page.key), page.kind, schema)
                       : Json{{"kind", page.kind}, {"schema", schema}, {page.array, Json::array()}};
  try {
    use(document.at(page.array));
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
  if (!listing.host.empty()) file["host"] = listing.host;
  if (listing.needs_device_package) file["needs_device_package"] = true;
  return file;
}

Listing parse_listing(const Json& file) {
  Listing listing{.path = file.at("path"),
                  .sha256 = file.at("sha256"),
                  .size = file.at("size"),
                  .name = file.at("name"),
                  .version = file.at("version"),
                  .format = file.at("format"),
                  .platform = parse_platform(file.at("platform").get<std::string>()),
                  .gpus = file.at("gpus"),
                  .device_targets = file.at("device_targets"),
                  .host = file.value("host", ""),
                  .needs_device_package = file.value("needs_device_package", false)};
  listing.python = stored_python_abi(file.at("python"), listing.platform, listing.path);
  if (file.contains("yanked")) listing.yanked = file["yanked"].get<std::string>();
  listing.has_failure_report = file.value("failure_report", false);
  if (!is_contained_path(listing.path))
    throw Error(fmt::format("the catalog lists {}, which is outside the channel", listing.path),
                ExitCode::check_failed);
  return listing;
}

Json& find_or_add(Json& files, const Listing& listing) {
  for (Json& file : files) {
    if (file.at("path") == listing.path) return file;
  }
  return files.emplace_back(listing_to_json(listing));
}

void add_device_packages(const Store& store, const std::string& host, std::vector<Listing>& listings) {
  const Catalog catalog(store);
  for (const std::string& name : catalog.names()) {
    if (!name.starts_with(device_package_name(host, ""))) continue;
    for (const Listing& listing : catalog.listings(name))
      if (normalize_project_name(listing.host) == host) listings.push_back(listing);
  }
}

// The rest of a split build serves other GPUs too.
void keep_those_for_gpus(const ReleaseQuery& query, std::vector<Listing>& listings) {
  std::set<std::vector<std::string>> split_for;
  for (const Listing& listing : listings)
    if (listing.needs_device_package && listing.gpus.size() > 1) split_for.insert(listing.gpus);
  std::erase_if(listings, [&](const Listing& listing) {
    if (listing.host.empty() && !listing.needs_device_package && !split_for.contains(listing.gpus))
      return std::ranges::find_first_of(listing.gpus, query.gpus) == listing.gpus.end();
    return listing.host.empty() || listing.needs_device_package ||
           std::ranges::find_first_of(listing.gpus, query.processors, {}, processor_of) == listing.gpus.end();
  });
}

}  // namespace

Listing listing_of(const ArtifactRecord& record) {
  Listing listing{.path = record.channel_path(),
                  .sha256 = record.archive.sha256,
                  .size = record.archive.size,
                  .name = record.name,
                  .version = record.source_version.empty() ? record.version : record.source_version,
                  .format = record.format,
                  .platform = record.platform,
                  .python = record.python,
                  .device_targets = record.device_targets,
                  .host = record.host,
                  .needs_device_package = record.needs_device_package()};
  // With no GPU code of its own, a package of --each-gpu still leads to the siblings of its GPU.
  if (!gpus_used_by(record).empty() || !record.gpu_folder.empty()) listing.gpus = record.gpus;
  return listing;
}

std::vector<std::string> Catalog::names() const {
  const Page page = names_page();
  const std::optional<std::string> text = store_.read(page.key);
  if (!text) {
    throw Error(Diagnostic{
        .message = fmt::format("there is no channel at {}: it has no {}", store_.url(""), page.key),
        .help = "name the place that `rockpack publish --to` wrote, not its simple/ or conda/"});
  }
  std::vector<std::string> names;
  visit_page(store_, page, text, [&](const Json& array) { array.get_to(names); });
  return names;
}

std::vector<Listing> Catalog::listings(const std::string& name) const {
  const Page page = files_page(name);
  std::vector<Listing> listings;
  visit_page(store_, page, store_.read(page.key), [&](const Json& files) {
    for (const Json& file : files) listings.push_back(parse_listing(file));
  });
  return listings;
}

Listing Catalog::add(const Listing& listing) const {
  Listing stored;
  edit_page(store_, files_page(listing.name),
            [&](Json& files) { stored = parse_listing(find_or_add(files, listing)); });
  edit_page(store_, names_page(), [&](Json& array) {
    auto names = array.get<std::set<std::string>>();
    names.insert(normalize_project_name(listing.name));
    array = names;
  });
  return stored;
}

void Catalog::yank(const Listing& listing, const std::string& reason) const {
  edit_page(store_, files_page(listing.name),
            [&](Json& files) { find_or_add(files, listing)["yanked"] = reason; });
}

void Catalog::note_failure_report(const Listing& listing) const {
  edit_page(store_, files_page(listing.name), [&](Json& files) {
    for (Json& file : files)
      if (file.at("path") == listing.path) file["failure_report"] = true;
  });
}

ReleaseQuery parse_release(const std::string& text) {
  const size_t equals = text.find("==");
  const bool has_name = equals != std::string::npos;
  const std::optional<Version> version = try_parse_version(has_name ? text.substr(equals + 2) : text);
  if (!version || equals == 0) {
    throw Error(Diagnostic{.message = fmt::format("'{}' does not name a release", text),
                           .help = "write NAME==VERSION, or VERSION alone for every package that has it"},
                ExitCode::usage);
  }
  return {.name = std::string(has_name ? trim(std::string_view(text).substr(0, equals)) : ""),
          .version = *version};
}

std::vector<Listing> find_package(const Store& store, const std::string& name) {
  const Catalog catalog(store);
  const std::vector<std::string> names = catalog.names();
  if (std::ranges::count(names, normalize_project_name(name)) != 0) return catalog.listings(name);
  const std::string nearest = nearest_spelling(name, names);
  throw Error(
      Diagnostic{.message = fmt::format("{} has no package {}", store.url(""), name),
                 .help = nearest.empty() ? "it has " + join(names, ", ") : "did you mean " + nearest + "?"});
}

std::vector<Listing> find_release(const Store& store, const ReleaseQuery& query) {
  std::vector<Listing> listings;
  if (query.name.empty()) {
    for (const std::string& name : Catalog(store).names())
      std::ranges::move(Catalog(store).listings(name), std::back_inserter(listings));
  } else {
    listings = find_package(store, query.name);
    if (std::ranges::any_of(listings, &Listing::needs_device_package))
      add_device_packages(store, normalize_project_name(query.name), listings);
  }
  std::vector<std::string> versions;
  std::erase_if(listings, [&](const Listing& listing) {
    if (std::ranges::count(versions, listing.version) == 0) versions.push_back(listing.version);
    return try_parse_version(listing.version) != query.version;
  });
  if (!query.gpus.empty()) keep_those_for_gpus(query, listings);
  if (!listings.empty()) return listings;
  constexpr ptrdiff_t most_shown = 10;
  versions.erase(versions.begin(), versions.end() - std::min(std::ssize(versions), most_shown));
  throw Error(Diagnostic{
      .message =
          fmt::format("{} has no {} {}{}", store.url(""), query.name.empty() ? "release" : query.name,
                      to_string(query.version), query.gpus.empty() ? "" : " for " + join(query.gpus, ", ")),
      .notes = {"it has " + join(versions, ", ")}});
}

}  // namespace rockpack
