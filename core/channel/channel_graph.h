// A channel's files as a graph: each requirement leads to the files that meet it. A package is read when it
// is first asked for. Nothing here depends on a machine or on what is yanked.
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
  size_t place = 0;    // Among its package's files.
  size_t release = 0;  // How many of its package's releases are newer.
  size_t kind = 0;     // The same for the files of a package that suit the same machines.
  bool was_listed_without_needs = false;
  std::optional<std::vector<const Demand*>> demands;  // Once ChannelGraph::demands_of has found them.
};

struct ChannelPackage {
  std::string name;  // Normalized.
  // In all formats, and the newest first. Within a release, they are in the order that installers prefer.
  std::vector<FileNode> files;
};

// A requirement, or the need for one very file.
struct Demand {
  std::string text;
  Requirement requirement;
  std::string format;
  const ChannelPackage* package = nullptr;  // Null if it is left to other indexes.
  size_t first = 0;                         // No file before this place meets it,
  size_t last = 0;                          // and none from this place on.
  bool is_pin = false;                      // pip takes a yanked file for such a requirement.
  bool is_for_one_file = false;
  // Conda's limits may have alternatives, and a build string.
  std::vector<std::vector<Specifier>> limits;
  std::string build;
  mutable std::vector<std::optional<bool>> answers;  // For each file of the range that was asked about.

  bool accepts(const FileNode& file) const;
};

struct GraphSource {
  std::vector<std::string> names;  // Normalized.
  // In the order of publication.
  std::function<std::vector<Listing>(const std::string& name)> listings;
  // For a listing that has none. Without this, such a file needs nothing.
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

  // It has no files if the channel lacks it.
  const ChannelPackage& package(const std::string& name);
  // Null if it is not listed.
  const FileNode* file_at(const std::string& path);
  // The one that was split from this very host, or null.
  const FileNode* device_package(const FileNode& host, const std::string& processor);

  // Its requirements, whatever their markers, and then its siblings.
  const std::vector<const Demand*>& demands_of(const FileNode& file);
  // The ways to ask for it that may need different files of the channel: with no extra, and with each one.
  std::vector<std::vector<std::string>> extras_of(const FileNode& file);
  Demand demand_for(Requirement requirement, const std::string& format);
  const Demand& demand_for(const FileNode& file);

  // The distinct machines that it is for, as far as it and all that it may need can tell them apart.
  const std::vector<const UserMachine*>& machines_for(const FileNode& file);

 private:
  // What the files of one package have between them.
  struct Traits {
    std::vector<const Listing*> kinds;  // One file of each.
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
  std::map<std::string, std::vector<Listing>> hosts_;  // The listings of those that have device packages.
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
