// Finds the project that each bundled file came from, and that project's licences.
#include <algorithm>

#include "base/glob.h"
#include "base/text.h"
#include "core/environment/system_packages.h"
#include "core/rocm/layout.h"
#include "core/rocm/libraries.h"
#include "core/stage/passes.h"

namespace rockpack {
namespace {

// Returns the names that a library's folder under share/doc may have. The first is also used as the name of
// its origin.
std::vector<std::string> project_names(const fs::path& library, const Rules& rules) {
  const std::string file = library.filename();
  const std::string stem = file.substr(0, file.find(".so"));
  std::vector<std::string> names{to_lower(stem), to_lower(stem.starts_with("lib") ? stem.substr(3) : stem)};
  for (const auto& [project, libraries] : rocm_layout().tree.projects)
    if (matches_any_glob(libraries, file)) names.push_back(project);
  for (const ComponentRule& component : rules.components)
    if (matches_any_glob(component.libraries, file)) names.push_back(component.name);
  return names;
}

std::vector<LicenseFile> documented_licenses(const fs::path& library, const std::vector<std::string>& names) {
  std::vector<LicenseFile> files;
  for (const std::string& documents : rocm_layout().tree.license_folders) {
    for (const fs::path& folder : children_matching(library.parent_path() / documents, "*")) {
      if (std::ranges::count(names, to_lower(folder.filename().string())) == 0) continue;
      for (const fs::path& file : children_matching(folder, "*")) {
        if (is_license_name(file.filename()) && fs::is_regular_file(file))
          files.push_back({file.filename(), Content::of_file(file)});
      }
      if (!files.empty()) return files;
    }
  }
  return files;
}

// Makes up an origin for a library that no package manager knows, from its name and the documents in its
// tree.
Origin documented_origin(const fs::path& library, const Rules& rules) {
  const std::vector<std::string> names = project_names(library, rules);
  return {.name = names.front(),
          .version = version_in_name(library.filename()),
          .license_files = documented_licenses(library, names)};
}

}  // namespace

void attach_origins(const StagedPackage& package, Environment& environment, const Rules& rules) {
  std::vector<StagedFile*> taken;
  std::set<fs::path> sources;
  for (const FileId id : package.files()) {
    StagedFile& file = package[id];
    if (is_users_own(file, package.payload()) || file.source.empty() || !file.link_target.empty()) continue;
    taken.push_back(&file);
    if (file.reason.kind != Reason::Kind::data) sources.insert(file.source);
  }

  auto origins = environment.origins_of(sources);
  // AMD's system packages keep their licences in the ROCm tree, where no package manager looks.
  for (auto& [source, origin] : origins) {
    if (!origin->license_files.empty() || !matches_glob("*.so*", source.filename())) continue;
    Origin completed = *origin;
    std::vector<std::string> names = project_names(source, rules);
    names.push_back(origin->name);
    completed.license_files = documented_licenses(source, names);
    if (completed.license_files.empty()) continue;
    const auto before = origin;
    const auto after = std::make_shared<const Origin>(std::move(completed));
    for (auto& other : origins)
      if (other.second == before) other.second = after;
  }
  for (StagedFile* file : taken) {
    if (file->reason.kind == Reason::Kind::data) {
      file->origin = package[*file->reason.parent].origin;
    } else if (const auto found = origins.find(file->source); found != origins.end()) {
      file->origin = found->second;
    } else if (file->elf && file->elf->is_dynamic()) {
      file->origin = std::make_shared<Origin>(documented_origin(file->source, rules));
    }
  }
}

}  // namespace rockpack
