#include "core/channel/withdrawals.h"

#include <algorithm>

namespace rockpack {
namespace {

using Withdrawals = std::map<std::string, Withdrawal>;

// A sound file is withdrawn only if it installs nowhere, but would if yanked and failed files were allowed.
// One that lacks something else is left alone, since its users may get that from another index.
std::optional<std::string> reason_to_withdraw(const FileNode& file, ChannelGraph& graph,
                                              ChannelResolver& sound, ChannelResolver& unbarred) {
  if (file.listing.yanked) return file.listing.yanked;
  if (!file.listing.is_sound()) return "it " + why_unsound(file.listing);
  if (sound.obstacle(file).empty()) return std::nullopt;
  for (const UserMachine* machine : graph.machines_for(file))
    if (unbarred.resolve(file, *machine)) return "it " + sound.resolve(file, *machine).obstacle;
  return std::nullopt;
}

// Each GPU folder is an index of its own, which users may combine with the channel's main one.
bool may_share_an_install(const Listing& one, const Listing& other) {
  return one.gpu_folder().empty() || other.gpu_folder().empty() || one.gpu_folder() == other.gpu_folder();
}

// pip takes a file that is marked as yanked for an exact pin, even a pin in another package's requirements,
// if no unmarked file meets it. Such a file has to be hidden instead.
void hide_what_it_pins(const FileNode& dependent, const Demand& pin, Withdrawals& withdrawals) {
  const auto kind_of = [](const Listing& file) {
    return std::tuple(file.gpu_folder(), file.python.text, file.platform.text);
  };
  std::vector<const Listing*> withdrawn;
  std::set<std::tuple<std::string, std::string, std::string>> offered;
  for (size_t place = pin.first; place < pin.last; ++place) {
    const FileNode& file = pin.package->files[place];
    if (!pin.accepts(file) || !may_share_an_install(dependent.listing, file.listing)) continue;
    if (withdrawals.contains(file.listing.path)) {
      withdrawn.push_back(&file.listing);
    } else {
      offered.insert(kind_of(file.listing));
    }
  }
  for (const Listing* file : withdrawn)
    if (!offered.contains(kind_of(*file))) withdrawals[file->path].is_hidden = true;
}

}  // namespace

GraphSource source_of(const CatalogPages& pages) {
  GraphSource source{.listings = [&pages](const std::string& name) { return pages.at(name).files; }};
  for (const auto& [name, page] : pages) source.names.push_back(name);
  return source;
}

Withdrawals find_withdrawals(ChannelGraph& graph) {
  std::vector<const FileNode*> files;
  for (const std::string& name : graph.names())
    for (const FileNode& file : graph.package(name).files) files.push_back(&file);
  Withdrawals withdrawals;
  if (std::ranges::all_of(files, &Listing::is_sound, &FileNode::listing)) return withdrawals;

  ChannelResolver sound(graph);
  ChannelResolver unbarred(graph, {bar_nothing});
  for (const FileNode* file : files)
    if (const auto reason = reason_to_withdraw(*file, graph, sound, unbarred))
      withdrawals[file->listing.path] = {*reason};

  std::set<std::pair<const Demand*, std::string>> seen;
  for (const FileNode* file : files) {
    if (withdrawals.contains(file->listing.path) ||
        graph.dependencies_of(file->listing.format) != DependencyKind::python)
      continue;
    for (const Demand* demand : graph.demands_of(*file))
      if (demand->is_pin && !demand->is_for_one_file &&
          seen.emplace(demand, file->listing.gpu_folder()).second)
        hide_what_it_pins(*file, *demand, withdrawals);
  }
  return withdrawals;
}

}  // namespace rockpack
