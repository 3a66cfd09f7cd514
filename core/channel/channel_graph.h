// A channel's files as a graph, in which each requirement leads to the files that meet it. A package's page
// of the catalog is read when it is first needed. Nothing here depends on a user's machine or on what is
// yanked: that is the resolver's part.
#pragma once

#include <functional>
#include <unordered_map>

#include "core/channel/user_machine.h"
#include "core/plugin/format.h"

namespace rockpack {

struct ChannelPackage;
struct Demand;

struct FileNode {
  Listing listing;
  Version version;
  ChannelPackage* package = nullptr;
  size_t place = 0;    // Its index in its package's `files`.
  size_t release = 0;  // How many of its package's releases are newer.
  size_t kind = 0;     // Files of one package that suit the same machines have the same number.
  bool was_listed_without_needs = false;
  std::optional<std::vector<const Demand*>> demands;  // Filled in by ChannelGraph::demands_of.
};

struct ChannelPackage {
  std::string name;  // Normalized.
  // The files in all formats, the newest release first. Within a release, they are in the order that
  // installers prefer.
  std::vector<FileNode> files;
};

// An edge of the graph: either a requirement, or the need for one particular file, such as a sibling.
struct Demand {
  std::string text;
  Requirement requirement;
  std::string format;
  // Null if the channel lacks it, so that it is left to other indexes.
  const ChannelPackage* package = nullptr;
  size_t first = 0;     // Only the files in [first, last) of the package can meet it.
  size_t last = 0;      // The end of that range.
  bool is_pin = false;  // It names an exact version, for which pip takes even a yanked file.
  bool is_for_one_file = false;
  // A version must meet one of these lists. Only a conda spec can have several, or a `build` glob.
  std::vector<std::vector<Specifier>> limits;
  std::string build;
  // The results of accepts() so far, for the files of the range.
  mutable std::vector<std::optional<bool>> answers;

  bool accepts(const FileNode& file) const;
};

// Where a graph gets its listings. They need not be one channel's: `promote` combines two channels.
struct GraphSource {
  std::vector<std::string> names;  // Normalized.
  // Returns a package's listings, in the order of publication.
  std::function<std::vector<Listing>(const std::string& name)> listings;
  // Finds the needs of a listing that lacks them. If this is not set, such a file needs nothing.
  std::function<FileNeeds(const Listing&)> read_needs;
};

class ChannelGraph {
 public:
  ChannelGraph(GraphSource source, const Formats& formats, const Rules& rules);
  ChannelGraph(const ChannelGraph&) = delete;
  ChannelGraph& operator=(const ChannelGraph&) = delete;

  const Rules& rules() const { return rules_; }
  const std::set<std::string>& names() const { return names_; }
  DependencyKind dependencies_of(const std::string& format) const;

  // The result has no files if the channel lacks the package.
  const ChannelPackage& package(const std::string& name);
  // Null if it is not listed.
  const FileNode* file_at(const std::string& path);
  // The device package for this processor that was split from this very host package file, or null.
  const FileNode* device_package(const FileNode& host, const std::string& processor);

  // The file's requirements, whatever their markers, and then its siblings.
  const std::vector<const Demand*>& demands_of(const FileNode& file);
  // The lists of extras that may make the file need different files of the channel: the empty list, and each
  // extra by itself.
  std::vector<std::vector<std::string>> extras_of(const FileNode& file);
  Demand demand_for(Requirement requirement, const std::string& format);
  const Demand& demand_for(const FileNode& file);

  // One machine of each kind that the file is for. Two machines are of different kinds if the file's package,
  // or any package that it may need, can tell them apart.
  const std::vector<const UserMachine*>& machines_for(const FileNode& file);

 private:
  // What the files of one package have, taken together.
  struct Traits {
    std::vector<const Listing*> kinds;  // One file of each FileNode::kind.
    std::set<std::string> markers;
    std::vector<const ChannelPackage*> needed;
  };

  const Demand& parse(const std::string& text, const std::string& format);
  const Demand& sibling_at(const std::string& path);
  const Traits& traits_of(const ChannelPackage& package);
  const std::vector<const UserMachine*>& machines_of(const ChannelPackage& package);

  GraphSource source_;
  const Formats& formats_;
  const Rules& rules_;
  std::set<std::string> names_;
  std::map<std::string, std::vector<Listing>> hosts_;  // The listings of host packages, by name.
  std::map<std::string, ChannelPackage> packages_;
  std::unordered_map<std::string, const FileNode*> by_path_;
  std::unordered_map<std::string, size_t> kinds_;
  std::unordered_map<std::string, Demand> requirements_;  // By format and text.
  std::unordered_map<std::string, Demand> single_files_;  // By path.
  std::map<const ChannelPackage*, Traits> traits_;
  std::map<std::string, UserMachine> machines_;
  std::map<const ChannelPackage*, std::vector<const UserMachine*>> machines_by_package_;
  std::map<size_t, std::vector<const UserMachine*>> machines_by_kind_;
};

}  // namespace rockpack
