#include "core/channel/install_lines.h"

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "base/values.h"

namespace rockpack {
namespace {

using Words = std::vector<std::string>;

std::string command_of(std::initializer_list<Words> parts) {
  Words words;
  for (const Words& part : parts) std::ranges::transform(part, std::back_inserter(words), shell_word);
  return join(words, " ");
}

Words after_each(const std::string& flag, const Words& values) {
  Words words;
  for (const std::string& value : values) append(words, {flag, value});
  return words;
}

// The one that has the package that was asked for is first.
Words indexes_of(const Solution& solution, const std::string& address, const std::string& index) {
  Words indexes;
  const auto add = [&](const FileNode* file) {
    const std::string folder = file->listing.gpu_folder();
    add_once(indexes, address + (folder.empty() ? "" : "/" + percent_encode(folder)) + index);
  };
  add(solution.asked);
  std::ranges::for_each(solution.files, add);
  return indexes;
}

// With every package pinned, no installer needs leave to take pre-releases, or orders nights by their hashes.
Words pins_of(const Solution& solution, DependencyKind kind) {
  Words pins;
  for (const FileNode* file : solution.files)
    pins.push_back(
        (kind == DependencyKind::conda ? to_lower(file->listing.name) : file->package->name) +
        "==" + (kind == DependencyKind::conda ? to_conda_version(file->version) : file->listing.version));
  return pins;
}

// pip treats all of its indexes as one, and may prefer PyPI's build of the same version. So it first sees the
// channel alone. Those packages then count as installed when it fetches what they need from elsewhere.
std::string pip_command(const Words& indexes, const Words& pins, bool needs_others) {
  const std::string own = command_of({{"pip", "install", "--no-deps", "--index-url", indexes.front()},
                                      after_each("--extra-index-url", {indexes.begin() + 1, indexes.end()}),
                                      pins});
  return needs_others ? own + " && " + command_of({{"pip", "install"}, pins}) : own;
}

// pixi solves for the glibc that its workspace names, whatever the machine has.
std::string pixi_command(const Solution& solution, const Words& channels, const Words& pins) {
  constexpr MajorMinor assumed_glibc{2, 28};
  MajorMinor glibc;
  for (const FileNode* file : solution.files)
    glibc = std::max(glibc, file->listing.full_platform().libc_version);
  Words commands{command_of({{"pixi", "workspace", "channel", "add", "--prepend"}, channels})};
  if (glibc > assumed_glibc)
    commands.push_back("pixi workspace system-requirements add glibc " + to_string(glibc));
  commands.push_back(command_of({{"pixi", "add"}, pins}));
  return join(commands, " && ");
}

}  // namespace

std::vector<InstallLine> install_lines(const Solution& solution, DependencyKind kind,
                                       const std::string& address) {
  const Listing& asked = solution.asked->listing;
  if (kind == DependencyKind::unstated) {
    return {{"rockpack", command_of({{"rockpack", "pull", solution.asked->package->name, "--from", address,
                                      "--format", asked.format, "--trust", "KEY.pub", "--into", "DIR"}})}};
  }
  const Words pins = pins_of(solution, kind);
  if (kind == DependencyKind::conda) {
    const Words channels = indexes_of(solution, address, "/conda");
    return {{"conda", command_of({{"conda", "install", "--strict-channel-priority"},
                                  after_each("-c", channels),
                                  {"-c", "conda-forge"},
                                  pins})},
            {"pixi", pixi_command(solution, channels, pins)}};
  }
  // uv takes each name from the first index that has it.
  const Words indexes = indexes_of(solution, address, "/simple");
  return {{"pip", pip_command(indexes, pins, !solution.other_requirements.empty())},
          {"uv", command_of({{"uv", "pip", "install"}, after_each("--index", indexes), pins})}};
}

}  // namespace rockpack
