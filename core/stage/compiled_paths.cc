// Warns of absolute paths that are compiled into a package's binaries, which no RPATH can move. It collects
// the paths that the package took files from, and searches each binary's constants for those and for its
// install prefix.
#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "base/parallel.h"
#include "base/text.h"
#include "core/environment/installed_package.h"
#include "core/rocm/layout.h"
#include "core/rocm/rules.h"
#include "core/stage/passes.h"
#include "core/stage/variables.h"
#include "rpath/sections.h"

namespace rockpack {
namespace {

using Paths = std::set<std::string, std::less<>>;

// Whether it is a folder such as /usr or /usr/lib. All kinds of software share these, so a binary that names
// one need not mean the package's files.
bool is_shared_folder(const fs::path& folder) {
  return !folder.parent_path().has_relative_path() ||
         matches_any_glob(
             {"bin", "sbin", "lib", "lib64", "libexec", "share", "etc", "include", "*-linux-gnu"},
             folder.filename());
}

// Adds the folder that the file came from, and the folders above it up to the first shared one. Outside an
// installed tree, a folder above counts only if it has the same name in the package.
void add_folders(const StagedFile& file, Paths& paths) {
  fs::path inside = fs::path(file.path).parent_path();
  std::vector<fs::path> folders;
  fs::path folder = file.source.parent_path();
  for (; !is_shared_folder(folder); folder = folder.parent_path()) folders.push_back(folder);
  // Below a folder such as lib/ or share/, every folder belongs to this software.
  const bool is_installed = folder.parent_path().has_relative_path();
  for (size_t i = 0; i < folders.size(); ++i, inside = inside.parent_path()) {
    if (!is_installed && i > 0 && folders[i].filename() != inside.filename()) break;
    paths.insert(folders[i]);
  }
}

// Returns the files and folders of the build machine that the package took something from. A library that the
// closure brought in counts only by its whole path, since its folder is often the build folder. Files that a
// variable leads to are taken care of, and do not count.
Paths taken_paths(const StagedPackage& package) {
  Paths paths;
  fs::path last_folder;
  for (const FileId id : package.files()) {
    const StagedFile& file = package[id];
    if (file.source.empty() || is_found_by_variable(file, package.payload())) continue;
    if (is_shared_folder(file.source.parent_path()) || file.elf) {
      paths.insert(file.source);
      if (file.elf && !file.elf->soname.empty()) paths.insert(file.source.parent_path() / file.elf->soname);
    }
    const bool is_by_loader =
        file.reason.kind != Reason::Kind::input && file.reason.kind != Reason::Kind::data;
    if (is_by_loader || file.source.parent_path() == last_folder) continue;
    last_folder = file.source.parent_path();
    add_folders(file, paths);
  }
  return paths;
}

// The longest of `paths` that `text` begins with, as a whole path or folder.
std::string_view longest_start(std::string_view text, const Paths& paths) {
  for (size_t end = text.size(); end != 0 && end != std::string_view::npos;
       end = text.find_last_of("/: ", end - 1))
    if (paths.contains(text.substr(0, end))) return text.substr(0, end);
  return {};
}

// Returns the package's own folders below bin/, lib/, share/ and their like, such as /share/mytool. A program
// that was configured for one prefix and installed into another names these under the first prefix.
Paths own_folders(const StagedPackage& package) {
  Paths folders;
  for (const FileId id : package.files()) {
    const StagedFile& file = package[id];
    if (file.reason.kind != Reason::Kind::input || file.source.empty() || file.area != Area::prefix ||
        is_found_by_variable(file, package.payload()))
      continue;
    const fs::path path = "/" / fs::path(file.path);
    // A file that lies directly in a shared folder, such as etc/mytool.conf, stands for itself.
    if (!file.elf && is_shared_folder(path.parent_path())) folders.insert(path);
    for (fs::path folder = path.parent_path(); !is_shared_folder(folder);)
      folders.insert(std::exchange(folder, folder.parent_path()));
  }
  return folders;
}

// The first folder of each path, by which the constants are searched for candidates.
Paths tops_of(const Paths& paths) {
  Paths tops;
  for (const std::string& path : paths) tops.insert(path.substr(0, path.find('/', 1) + 1));
  tops.erase("");
  return tops;
}

// Calls `found` for each of `paths` that the constants name, with the part of the string that comes before
// it. A compiler may cut a string into pieces, so one that ends in the middle of a name still counts for the
// folders before that name. Paths of source files are ignored, since they are there for assertions and are
// never opened.
void find_paths(const Content& constants, const Paths& paths, const Paths& tops,
                const std::function<void(std::string_view before, std::string_view path)>& found) {
  constexpr size_t longest_path = 1024;
  constexpr std::string_view ends("\0\n", 2);
  if (tops.empty()) return;
  std::string window = "\n";
  const auto scan = [&](std::string_view block) {
    window += block;
    for (const std::string& top : tops) {
      for (size_t at = window.find(top); at != std::string::npos; at = window.find(top, at + 1)) {
        const std::string_view rest = std::string_view(window).substr(at, longest_path);
        const size_t end = rest.find_first_of(ends);
        if (end == std::string_view::npos && rest.size() < longest_path) continue;
        const std::string_view text = rest.substr(0, end);
        const std::string_view path = longest_start(text, paths);
        if (path.empty() ||
            matches_any_glob(rocm_layout().files.sources, std::string(text.substr(0, text.find(':')))))
          continue;
        const size_t start = window.find_last_of(ends, at);
        found(start == std::string::npos ? "" : std::string_view(window).substr(start + 1, at - start - 1),
              path);
      }
    }
    window.erase(0, window.size() - std::min(window.size(), longest_path));
  };
  constants.for_each_block(scan);
  scan("\n");
}

// A path with nothing before it, or with `..`, is one that the program appends to its own folder.
bool is_fixed_prefix(std::string_view text) {
  return text.starts_with('/') && text.find("..") == std::string_view::npos &&
         text.find_first_of(" %:") == std::string_view::npos;
}

std::string prefix_named_in(const Content& constants, const StagedFile& file, const Payload& payload) {
  if (file.source.empty()) return "";
  std::vector<std::string> prefixes = payload.build_prefixes;
  if (const std::optional<fs::path> conda_prefix = conda_prefix_of(file.source))
    prefixes.push_back(*conda_prefix);
  const auto found =
      std::ranges::find_if(prefixes, [&](const std::string& each) { return constants.contains(each); });
  return found == prefixes.end() ? "" : *found;
}

// Libraries that have a built-in rule get no warning. The rules already do all that a package can for them,
// so the user would have nothing to fix.
bool has_builtin_rule(const StagedFile& file) {
  return std::ranges::any_of(builtin_rules().libraries,
                             [&](const LibraryRule& rule) { return matches_glob(rule.match, file.name()); });
}

}  // namespace

void warn_of_compiled_paths(const StagedPackage& package, Diagnostics& diagnostics) {
  const Paths paths = taken_paths(package);
  const Paths tops = tops_of(paths);
  const Paths folders = package.config().files.empty() ? Paths() : own_folders(package);
  const Paths folder_tops = tops_of(folders);
  // Reading a wheel's members means inflating them, which is worth it only if the config adds files.
  const bool reads_members = !package.config().files.empty() || !package.config().include.empty();

  std::vector<Paths> named(package.files().size());
  parallel_for(named.size(), [&](size_t i) {
    const StagedFile& file = package[package.files()[i]];
    if (!file.elf || file.elf->kind == ElfKind::device_code || (file.source.empty() && !reads_members) ||
        has_builtin_rule(file))
      return;
    const Content constants = read_constants(file.content, file.path);
    const std::string prefix = prefix_named_in(constants, file, package.payload());
    find_paths(constants, paths, tops,
               [&](std::string_view, std::string_view path) { named[i].emplace(path); });
    if (file.reason.kind == Reason::Kind::input) {
      find_paths(constants, folders, folder_tops, [&](std::string_view before, std::string_view folder) {
        if (is_fixed_prefix(before)) named[i].insert(fmt::format("{}{}", before, folder));
      });
    }
    if (prefix.empty()) return;
    std::erase_if(named[i], [&](const std::string& path) { return path.starts_with(prefix); });
    named[i].insert(prefix);
  });
  std::map<std::string, std::vector<std::string>> files_by_path;
  for (size_t i = 0; i < named.size(); ++i)
    for (const std::string& path : named[i])
      files_by_path[path].push_back("in " + package[package.files()[i]].path);
  const char* remedy = package.config().environment.empty()
                           ? "if a variable can name the package's copy, set it under `environment:`, or "
                             "else find it relative to the binary"
                           : "that does no harm if a variable of `environment:` takes the path's place, "
                             "which a test will show";
  for (const auto& [path, files] : files_by_path) {
    diagnostics.warning(
        {.message = fmt::format("{}: the path {} is compiled into its binaries", package.name(), path),
         .notes = files,
         .help = "once installed they find nothing there, or the system's files; " + std::string(remedy)});
  }
}

}  // namespace rockpack
