// Ships the headers that kernels include when hiprtc compiles them at run time, so that `#include
// <hip/hip_runtime.h>` works on a machine without ROCm. A variable tells hiprtc where they are. The C and C++
// libraries' headers cannot be shipped, since they belong to the user's system. Most kernels need none of
// them.
#include <fmt/core.h>

#include <algorithm>

#include "base/glob.h"
#include "base/text.h"
#include "core/rocm/layout.h"
#include "core/rocm/libraries.h"
#include "core/stage/disk_files.h"
#include "core/stage/passes.h"
#include "core/stage/variables.h"
#include "formats/version.h"
#include "rpath/symbols.h"

namespace rockpack {
namespace {

// If one of the user's own files compiles kernels at run time, returns the library of the build that does it.
// That is hiprtc or, if the file does not link to hiprtc, HIP itself.
std::optional<FileId> compiler_of(const StagedFile& file) {
  std::optional<FileId> compiler;
  for (const LibraryUse& use : file.uses) {
    if (use.provider.kind != Provider::Kind::build || use.opened_by_name) continue;
    if (use.name.starts_with(rocm_layout().compiler.library) || (!compiler && is_hip_runtime(use.name)))
      compiler = use.provider.file;
  }
  if (!compiler) return std::nullopt;
  const std::vector<DynamicSymbol> imports = read_imports(file.content, file.path);
  return std::ranges::count(imports, rocm_layout().compiler.function, &DynamicSymbol::name) > 0
             ? compiler
             : std::nullopt;
}

// Returns the folder include/`name` of the tree that the library came from, or an empty path if there is
// none.
fs::path find_headers(const StagedFile& library, const std::string& name) {
  for (const std::string& folder : rocm_layout().tree.header_folders)
    if (fs::path headers = library.source.parent_path() / folder / name; fs::is_directory(headers))
      return headers;
  return {};
}

// A tree has the headers of one HIP, and may have the libraries of several.
bool are_of_another_release(const fs::path& headers, const StagedFile& library) {
  const fs::path file = headers / rocm_layout().hip.version_header;
  const std::optional<MajorMinor> stated =
      fs::exists(file) ? release_of_hip_header(Content::of_file(file)) : std::nullopt;
  const std::optional<MajorMinor> own = parse_major_minor(version_in_name(library.source.filename()));
  return stated && own && stated->major != own->major;
}

// The include folder of the clang in the compiler's tree; empty if there is none. Of several, that is the one
// whose LLVM the package has, or else the newest.
fs::path find_clangs_headers(const StagedFile& compiler, const StagedPackage& package) {
  std::vector<fs::path> found;
  for (const std::string& pattern : rocm_layout().compiler.resource_folders)
    for (const fs::path& folder : expand_glob(compiler.source.parent_path() / pattern))
      if (fs::exists(folder / "include/stddef.h")) found.push_back(folder);
  const auto rank = [&](const fs::path& folder) {
    const MajorMinor release = parse_major_minor(folder.filename().string()).value_or(MajorMinor());
    const auto is_its_llvm = [&](const auto& library) {
      return matches_glob(fmt::format("libLLVM*[-.]{}[!0-9]*", release.major), library.first + " ");
    };
    return std::pair(std::ranges::any_of(package.libraries(), is_its_llvm), release);
  };
  return found.empty() ? fs::path() : std::ranges::max(found, {}, rank) / "include";
}

// Ships clang's own headers, such as stddef.h. They are searched last, with -idirafter, so that a compiler's
// headers on the user's machine keep their usual order.
void add_clangs_headers(FileId id, StagedPackage& package, const Rules& rules) {
  const RocmLayout::Compiler& compiler = rocm_layout().compiler;
  const fs::path place = "include/clang-builtins";
  const fs::path headers = find_clangs_headers(package[id], package);
  const PackageVariable variable{
      .name = compiler.variable, .area = Area::bundled, .path = place, .prefix = "-idirafter"};
  if (headers.empty() || !set_variables_for(id, {variable}, package, rules)) return;
  for (const fs::path& file : children_matching(headers, "*"))
    if (matches_any_glob(compiler.own_headers, file.filename()))
      add_from_disk(package, file, Area::bundled, place / file.filename(), {Reason::Kind::data, id},
                    Symlinks::follow);
  package.read_new_files(rules);
}

void add_headers(FileId id, const std::vector<std::string>& names, StagedPackage& package, const Rules& rules,
                 Diagnostics& diagnostics) {
  const StagedFile& library = package[id];
  for (const std::string& name : names) {
    const fs::path headers = find_headers(library, name);
    if (headers.empty()) continue;
    std::string obstacle;
    if (are_of_another_release(headers, library)) {
      obstacle = "those at " + fs::canonical(headers).string() + " are of another release";
    } else if (!set_variables_for(id, {{rocm_layout().compiler.variable, Area::bundled, "include"}}, package,
                                  rules)) {
      obstacle = fmt::format("it would have to read {}, and rockpack would have to run on its architecture",
                             rocm_layout().compiler.variable);
    }
    if (obstacle.empty()) {
      add_from_disk(package, headers, Area::bundled, "include/" + name, {Reason::Kind::data, id},
                    Symlinks::follow);
      continue;
    }
    diagnostics.warning(
        {.message = fmt::format("{}: {} cannot be given the headers in include/{}", package.name(),
                                library.name(), name),
         .notes = {obstacle},
         .help = "kernels that include them at run time compile only where those headers are installed"});
  }
  package.read_new_files(rules);
}

}  // namespace

void add_run_time_headers(StagedPackage& package, const Rules& rules, Diagnostics& diagnostics) {
  const std::string& hiprtc = rocm_layout().compiler.library;
  std::map<FileId, std::vector<std::string>> wanted;
  for (const FileId id : package.files()) {
    const StagedFile& file = package[id];
    if (!file.elf || !file.elf->is_dynamic()) continue;
    if (const std::vector<std::string> headers = rule_for_library(file.name(), rules).headers;
        !headers.empty() && !file.source.empty()) {
      wanted[id] = headers;
    } else if (const std::optional<FileId> compiler =
                   is_users_own(file, package.payload()) ? compiler_of(file) : std::nullopt) {
      if (!package[*compiler].source.empty() && package[*compiler].package == package.id())
        wanted.try_emplace(*compiler, rule_for_library(hiprtc, rules).headers);
    }
  }
  for (const auto& [library, names] : wanted) {
    add_headers(library, names, package, rules, diagnostics);
    const std::string name = package[library].name();
    if (name.starts_with(hiprtc) || is_hip_runtime(name)) add_clangs_headers(library, package, rules);
  }
}

}  // namespace rockpack
