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

std::string index_of(const FileNode& file, const std::string& address, DependencyKind kind) {
  const std::string folder = file.listing.gpu_folder();
  return address + (folder.empty() ? "" : "/" + percent_encode(folder)) +
         (kind == DependencyKind::conda ? "/conda" : "/simple");
}

// The addresses of the indexes that hold the solution's files, starting with that of the requested package.
Words indexes_of(const Solution& solution, const std::string& address, DependencyKind kind) {
  Words indexes{index_of(*solution.asked, address, kind)};
  for (const FileNode* file : solution.files) add_once(indexes, index_of(*file, address, kind));
  return indexes;
}

// Every package is pinned, so that no installer needs a flag to take pre-releases, or orders nightlies by
// their commit hashes. A conda pin also names its channel. Otherwise another channel's build of that version
// would satisfy it, if that is installed already.
Words pins_of(const Solution& solution, const std::string& address, DependencyKind kind) {
  Words pins;
  for (const FileNode* file : solution.files) {
    pins.push_back(kind == DependencyKind::conda
                       ? index_of(*file, address, kind) + "::" + to_lower(file->listing.name) +
                             "==" + to_conda_version(file->version)
                       : file->package->name + "==" + file->listing.version);
  }
  return pins;
}

// pip treats all of its indexes as one, and may prefer PyPI's build of the same version. So the first command
// sees only the channel, and the second fetches what those packages need from elsewhere. --force-reinstall is
// there because PyPI's build may be installed already, and would satisfy the pin.
std::string pip_command(const Words& indexes, const Words& pins, bool needs_others) {
  const std::string own =
      command_of({{"pip", "install", "--force-reinstall", "--no-deps", "--index-url", indexes.front()},
                  after_each("--extra-index-url", {indexes.begin() + 1, indexes.end()}),
                  pins});
  return needs_others ? own + " && " + command_of({{"pip", "install"}, pins}) : own;
}

// By default uv takes each name only from the first index that has it. A GPU's folder may have only old
// releases of a package that has since moved to the main index, so with several indexes uv is told to look in
// the later ones too.
std::string uv_command(const Solution& solution, const Words& indexes, const Words& pins) {
  Words names;
  for (const FileNode* file : solution.files) names.push_back(file->package->name);
  return command_of({{"uv", "pip", "install"},
                     after_each("--index", indexes),
                     indexes.size() > 1 ? Words{"--index-strategy", "unsafe-first-match"} : Words(),
                     after_each("--reinstall-package", names),
                     pins});
}

// pixi solves for the glibc that its workspace names, 2.28 by default, whatever the machine has. So a higher
// floor has to be added to the workspace's system requirements.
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

// A package in the `archive` format is a plain tar, and needs no installer. Each file is downloaded in full
// before it is unpacked, since a pipe would hide curl's failure.
std::string tar_command(const Solution& solution, const std::string& address) {
  const std::string folder = solution.asked->package->name + "-" + to_string(solution.asked->version);
  Words commands{command_of({{"mkdir", "-p", folder}})};
  for (const FileNode* file : solution.files) {
    const std::string& path = file->listing.path;
    const std::string copy = "./" + fs::path(path).filename().string();
    commands.push_back(command_of({{"curl", "-fL", "-o", copy, address + "/" + percent_encode(path, "/")}}));
    commands.push_back(command_of({{"tar", "-xf", copy, "-C", folder}}));
  }
  return join(commands, " && ");
}

}  // namespace

std::vector<InstallLine> install_lines(const Solution& solution, DependencyKind kind,
                                       const std::string& address) {
  const Listing& asked = solution.asked->listing;
  if (kind == DependencyKind::unstated) {
    std::vector<InstallLine> lines{
        {"rockpack", command_of({{"rockpack", "pull", solution.asked->package->name, "--from", address,
                                  "--format", asked.format, "--trust", "KEY.pub", "--into", "DIR"}})}};
    if (matches_any_glob({"*.tar.zst", "*.tar.gz"}, asked.path))
      lines.push_back({"tar", tar_command(solution, address)});
    return lines;
  }
  const Words pins = pins_of(solution, address, kind);
  const Words indexes = indexes_of(solution, address, kind);
  if (kind == DependencyKind::conda) {
    return {
        {"conda", command_of({{"conda", "install"}, after_each("-c", indexes), {"-c", "conda-forge"}, pins})},
        {"pixi", pixi_command(solution, indexes, pins)}};
  }
  return {{"pip", pip_command(indexes, pins, !solution.other_requirements.empty())},
          {"uv", uv_command(solution, indexes, pins)}};
}

}  // namespace rockpack
