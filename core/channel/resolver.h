// What a requirement gives on a machine. Every command that has to know what installs asks here.
//
// It chooses as uv does, so that the two agree where several answers are valid: pinned packages first, then
// the others in the order in which they were first required, and of each the newest file that leaves an
// answer for the rest.
#pragma once

#include <memory>

#include "core/channel/channel_graph.h"

namespace rockpack {

struct Solution {
  const FileNode* asked = nullptr;     // The file that meets the request. Null if there is no answer.
  std::vector<const FileNode*> files;  // With that one, each after those that it needs.
  std::vector<std::string> other_requirements;  // Those that the channel has no package for.
  // If there is no answer, why not, as the end of a sentence that begins with what was asked for.
  std::string obstacle;

  explicit operator bool() const { return asked != nullptr; }
};

// "was yanked", "failed after it was published", or "".
std::string why_unsound(const Listing& file);

struct FileChoice {
  // Why a file may not be taken, or "". It is asked only of files that suit the machine.
  std::function<std::string(const Listing&)> why_barred = why_unsound;
  // If set, a file for which it holds is tried before any for which it does not.
  std::function<bool(const FileNode&)> is_preferred;
};

// As a user who pins a yanked release may.
inline std::string bar_nothing(const Listing& /*file*/) { return ""; }

class ChannelResolver {
 public:
  explicit ChannelResolver(ChannelGraph& graph, FileChoice choice = {});
  ~ChannelResolver();

  // A host comes with its device packages for the machine's GPUs. The machine must outlive the resolver.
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
