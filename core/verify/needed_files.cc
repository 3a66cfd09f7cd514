#include "core/verify/needed_files.h"

#include "base/text.h"
#include "rpath/resolver.h"

namespace rockpack {

std::vector<fs::path> dynamic_files(const Installation& package, const Workspace& workspace) {
  std::vector<fs::path> files;
  for (const PackageFile& file : package.files)
    if (file.elf && file.elf->is_dynamic() && same_architecture(*file.elf, *own_elf()))
      files.push_back(workspace.prefix() / file.install_path);
  return files;
}

bool is_installed(const fs::path& file, const Workspace& workspace) {
  return is_contained_path(fs::canonical(file).lexically_relative(workspace.prefix()).string());
}

std::vector<fs::path> with_needed(const std::vector<fs::path>& files, const Workspace& workspace) {
  Resolver resolver({.library_path = workspace.library_path()});
  std::vector<fs::path> all;
  std::set<fs::path> seen;
  for (const fs::path& path : files) {
    if (seen.contains(path)) continue;
    const auto elf = std::make_shared<const ElfInfo>(read_elf(Content::of_file(path), path));
    for (const auto& file :
         load_order(resolver, std::make_shared<const LoadedFile>(LoadedFile{path, elf})).files)
      if (seen.insert(file->path.lexically_normal()).second) all.push_back(file->path);
  }
  return all;
}

}  // namespace rockpack
