#include "core/channel/release_query.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/gpus.h"
#include "core/rocm/splitting.h"

namespace rockpack {
namespace {

// Keeps only the files that are for the query's GPUs. Of a split build that is just the device packages,
// since its other files serve other GPUs too.
void keep_those_for_gpus(const ReleaseQuery& query, std::vector<Listing>& listings) {
  std::set<std::vector<std::string>> split_for;
  for (const Listing& listing : listings)
    if (needs_device_package(listing.split_role) && listing.gpus.size() > 1) split_for.insert(listing.gpus);
  std::erase_if(listings, [&](const Listing& listing) {
    if (listing.split_role == SplitRole::plain && !split_for.contains(listing.gpus))
      return std::ranges::find_first_of(listing.gpus, query.gpus) == listing.gpus.end();
    return listing.split_role != SplitRole::device ||
           std::ranges::find_first_of(listing.gpus, query.processors, {}, processor_of) == listing.gpus.end();
  });
}

}  // namespace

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

void require_package(const Store& store, const std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::count(names, normalize_project_name(name)) != 0) return;
  const std::string nearest = nearest_spelling(name, names);
  throw Error(
      Diagnostic{.message = fmt::format("{} has no package {}", store.url(""), name),
                 .help = nearest.empty() ? "it has " + join(names, ", ") : "did you mean " + nearest + "?"});
}

std::vector<Listing> find_device_packages(const Store& store, const std::vector<Listing>& listings) {
  std::vector<Listing> found;
  if (std::ranges::none_of(listings, needs_device_package, &Listing::split_role)) return found;
  const std::string host = normalize_project_name(listings.front().name);
  const Catalog catalog(store);
  for (const std::string& name : catalog.names_so_far()) {
    if (!name.starts_with(device_package_name(host, ""))) continue;
    for (const Listing& listing : catalog.listings(name))
      if (normalize_project_name(listing.host) == host) found.push_back(listing);
  }
  return found;
}

std::vector<Listing> find_listings(const Store& store, const std::string& name) {
  std::vector<Listing> listings;
  if (name.empty()) {
    for (const std::string& each : Catalog(store).names()) append(listings, Catalog(store).listings(each));
  } else {
    require_package(store, Catalog(store).names(), name);
    listings = Catalog(store).listings(name);
    append(listings, find_device_packages(store, listings));
  }
  return listings;
}

std::vector<Listing> find_release(const Store& store, const ReleaseQuery& query) {
  std::vector<Listing> listings = find_listings(store, query.name);
  std::vector<std::string> versions;
  std::erase_if(listings, [&](const Listing& listing) {
    add_once(versions, listing.version);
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

std::vector<Listing> find_previous(const std::vector<Listing>& packages, const Store& store) {
  std::map<std::string, std::vector<const ListedFile*>> by_host;
  for (const ListedFile& each : packages) by_host[each.release_name()].push_back(&each);
  std::vector<Listing> found;
  for (auto& [name, files] : by_host) {
    const auto is_device_package = [](const ListedFile* each) { return has_host(each->split_role); };
    if (!std::ranges::all_of(files, is_device_package)) std::erase_if(files, is_device_package);
    const std::vector<Listing> listings = Catalog(store).listings(name);
    const std::vector<Listing> devices = find_device_packages(store, listings);
    for (const ListedFile* file : files) {
      for (const Listing& earlier : predecessors(*file, listings)) {
        add_once(found, earlier);
        for (const Listing& device : device_packages_of(earlier, devices)) add_once(found, device);
      }
    }
  }
  return found;
}

}  // namespace rockpack
