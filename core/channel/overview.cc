#include "core/channel/overview.h"

#include <algorithm>

#include "base/dates.h"
#include "base/interrupt.h"
#include "base/lists.h"
#include "core/channel/failure_reports.h"
#include "core/channel/release_query.h"
#include "core/channel/resolver.h"
#include "core/channel/statements.h"

namespace rockpack {
namespace {

// A listing of rockpack 0.1 has no verdicts and no date, so they are taken from its statement. The nearest
// thing to a date there is the last run of `verify`.
void complete_from_statement(Listing& listing, const Store& store) {
  const Statement statement = peek_statement(store, listing.path);
  listing.verdicts = listing_of(statement).verdicts;
  for (const Evidence& run : statement.evidence)
    listing.published = std::max(listing.published, parse_time(run.time).value_or(0));
}

ListedRelease summarize(const std::string& name, const std::vector<Listing>& files, const Store& store) {
  ListedRelease release{.name = name, .version = files.front().version, .files = files};
  // A host package names all of its GPUs, even those whose device packages were held back. So the GPUs and
  // verdicts are taken from the other files, and a host package's verdicts only if there are no others.
  const bool has_only_hosts = std::ranges::all_of(files, needs_device_package, &Listing::split_role);
  for (const Listing& file : files) {
    release.published = std::max(release.published, file.published);
    release.size += file.size;
    if (const std::string failure = file.has_failure_report ? reported_failure(store, file.path) : "";
        !failure.empty())
      release.failures[file.path] = failure;
    if (!needs_device_package(file.split_role))
      for (const std::string& gpu : file.served_gpus()) add_once(release.gpus, gpu);
    if (needs_device_package(file.split_role) && !has_only_hosts) continue;
    for (const auto& [gpu, verdict] : file.verdicts)
      release.verdicts[gpu] = std::max(release.verdicts[gpu], verdict);
  }
  return release;
}

}  // namespace

std::vector<ListedRelease> list_releases(const std::string& name, const ChannelContext& channel) {
  const Store& store = channel.store;
  Reporter& reporter = channel.reporter;
  std::vector<Listing> listings = find_listings(store, name);
  over_connections(listings.size(), [&](size_t index) {
    if (!listings[index].verdicts.empty()) return;
    // One lost signature is no reason to hide the rest.
    try {
      complete_from_statement(listings[index], store);
    } catch (const Error& error) {
      throw_if_interrupted();
      reporter.warning({.message = error.what()});
    }
  });
  std::map<std::string, std::vector<Listing>> by_name;
  for (const Listing& listing : listings) by_name[listing.release_name()].push_back(listing);
  std::vector<ListedRelease> releases;
  for (const auto& [each, own] : by_name)
    for (const std::vector<Listing>& files : releases_in(own))
      releases.push_back(summarize(each, files, store));

  const auto read = [&](const std::string& each) {
    return with_needs(Catalog(store).listings(each), store, reporter);
  };
  ChannelGraph graph({Catalog(store).names(), read}, channel.formats, channel.rules);
  ChannelResolver resolver(graph);
  for (ListedRelease& release : releases) {
    for (const Listing& listing : release.files) {
      const FileNode* file = listing.is_sound() ? graph.file_at(listing.path) : nullptr;
      if (const std::string why = file != nullptr ? resolver.obstacle(*file) : ""; !why.empty())
        release.obstacles[listing.path] = "it " + why;
    }
  }
  return releases;
}

}  // namespace rockpack
