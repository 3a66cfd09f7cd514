// Resolves a requirement against a channel, for one user's machine. Every command that has to know what
// installs asks here. It takes account of extras, markers, Requires-Python, glibc floors and device packages.
// A name that the channel lacks is left to other indexes.
//
// It chooses as uv does with --prerelease=allow, so that the two agree where several answers are valid.
// Pinned packages are decided first, and then the others in the order in which they were first required. Each
// gets its newest file that still leaves an answer for the rest.
#pragma once

#include <memory>

#include "core/channel/channel_graph.h"

namespace rockpack {

struct Solution {
  const FileNode* asked = nullptr;  // The file that meets the request. Null if there is no answer.
  // All the files to install, `asked` included, each after those that it needs.
  std::vector<const FileNode*> files;
  std::vector<std::string> other_requirements;  // Those that the channel has no package for.
  // If there is no answer, why not, as the end of a sentence that begins with what was asked for.
  std::string obstacle;

  explicit operator bool() const { return asked != nullptr; }
};

// Returns "was yanked", "failed after it was published", or "" for a sound file.
std::string why_unsound(const Listing& file);

// Lets a command change which files the resolver may take, and which it tries first.
struct FileChoice {
  // Why a file may not be taken, or "". It is asked only of files that suit the machine.
  std::function<std::string(const Listing&)> why_barred = why_unsound;
  // If set, a file for which it holds is tried before any for which it does not.
  std::function<bool(const FileNode&)> is_preferred;
};

// A `why_barred` that allows every file, as for a user who pins a yanked release.
inline std::string bar_nothing(const Listing& /*file*/) { return ""; }

class ChannelResolver {
 public:
  explicit ChannelResolver(ChannelGraph& graph, FileChoice choice = {});
  ~ChannelResolver();

  // A host package comes with its device packages for the machine's GPUs. Results are cached by the machine's
  // address, so the machine must outlive the resolver.
  Solution resolve(const Demand& demand, const UserMachine& machine);
  Solution resolve(const FileNode& file, const UserMachine& machine,
                   const std::vector<std::string>& extras = {});

  // Why the file can be installed on none of the machines that it is for, or "".
  std::string obstacle(const FileNode& file);

  // What the package's bare name gives on each machine, in each format and GPU folder. The newest are first.
  std::vector<std::pair<const UserMachine*, Solution>> newest_for_each_machine(const ChannelPackage& package);

  class MachineView;

 private:
  MachineView& view_of(const UserMachine& machine);

  ChannelGraph& graph_;
  FileChoice choice_;
  std::map<const UserMachine*, std::unique_ptr<MachineView>> views_;
};

}  // namespace rockpack
