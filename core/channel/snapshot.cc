#include "core/channel/snapshot.h"

#include <algorithm>

#include "base/lists.h"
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

std::vector<Listing> find_previous(const std::vector<Listing>& packages, const Store& store) {
  std::map<std::string, std::vector<const ListedFile*>> by_host;
  for (const ListedFile& each : packages)
    by_host[normalize_project_name(each.host.empty() ? each.name : each.host)].push_back(&each);
  std::vector<Listing> found;
  for (auto& [name, files] : by_host) {
    const auto is_device_package = [](const ListedFile* each) { return !each->host.empty(); };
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
