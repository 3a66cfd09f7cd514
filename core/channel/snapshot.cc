#include "core/channel/snapshot.h"

#include <algorithm>

#include "core/channel/release_query.h"
#include "core/channel/statements.h"

namespace rockpack {

void download_into(const Dist& dist, const std::vector<Listing>& listings, const Store& store,
                   Reporter& reporter) {
  for (const Listing& listing : listings) {
    ArtifactRecord record = peek_statement(store, listing.path).record;
    record.root = dist.root_for(record.gpu_folder);
    fetch_package(store, record, record.root / record.file, reporter);
    dist.add_archive(record, [] {});
  }
}

std::vector<Listing> find_previous(const std::vector<ListedFile>& packages, const Store& store) {
  std::map<std::tuple<std::string, std::string, std::string>, std::set<std::string>> pythons;
  for (const ListedFile& each : packages)
    pythons[{normalize_project_name(each.host.empty() ? each.name : each.host), each.format, each.version}]
        .insert(each.python.text);
  std::vector<Listing> found;
  for (const auto& [release, own_pythons] : pythons) {
    const auto& [name, format, version] = release;
    const auto is_other_format = [&, &own = format](const Listing& each) { return each.format != own; };
    const auto is_other_python = [&own = own_pythons](const Listing& each) {
      return !own.contains(each.python.text);
    };
    std::vector<Listing> listings = Catalog(store).listings(name);
    std::erase_if(listings, is_other_format);
    const std::vector<Listing> previous = previous_release(listings, version);
    if (previous.empty()) continue;
    listings = find_release(store, {name, parse_version(previous.front().version)});
    std::erase_if(listings, is_other_format);
    if (!std::ranges::all_of(previous, is_other_python)) std::erase_if(listings, is_other_python);
    for (const Listing& listing : listings)
      if (!listing.yanked && find_listing(found, listing.path) == nullptr) found.push_back(listing);
  }
  return found;
}

}  // namespace rockpack
