#include "core/stage/origins.h"

#include <algorithm>

#include "base/glob.h"
#include "base/text.h"
#include "core/environment/dpkg.h"

namespace rockpack {
namespace {

// The names that a library's folder under share/doc may have. The first names its origin.
std::vector<std::string> project_names(const fs::path& library, const Rules& rules) {
  const std::string file = library.filename();
  const std::string stem = file.substr(0, file.find(".so"));
  std::vector<std::string> names{to_lower(stem), to_lower(stem.starts_with("lib") ? stem.substr(3) : stem)};
  if (stem == "libamdhip64" || stem.starts_with("libhiprtc")) names.emplace_back("hip");
  for (const ComponentRule& component : rules.components)
    if (matches_any_glob(component.libraries, file)) names.push_back(component.name);
  return names;
}

std::vector<LicenseFile> documented_licenses(const fs::path& library, const std::vector<std::string>& names) {
  const std::vector<std::string> license_names{"licen[cs]e*", "copying*", "copyright*", "notice*"};
  std::vector<LicenseFile> files;
  for (const char* documents : {"../share/doc", "../share/licenses", "../../share/doc"}) {
    for (const fs::path& folder : children_matching(library.parent_path() / documents, "*")) {
      if (std::ranges::count(names, to_lower(folder.filename().string())) == 0) continue;
      for (const fs::path& file : children_matching(folder, "*")) {
        if (matches_any_glob(license_names, to_lower(file.filename().string())) && fs::is_regular_file(file))
          files.push_back({file.filename(), Content::of_file(file)});
      }
      if (!files.empty()) return files;
    }
  }
  return files;
}

Origin documented_origin(const fs::path& library, const Rules& rules) {
  const std::vector<std::string> names = project_names(library, rules);
  const std::string file = library.filename();
  const size_t suffix = file.find(".so.");
  return {.name = names.front(),
          .version = suffix == std::string::npos ? "" : file.substr(suffix + 4),
          .license_files = documented_licenses(library, names)};
}

}  // namespace

void attach_origins(Payload& payload, CondaPackages& conda, const Rules& rules) {
  std::vector<Entry*> taken;
  std::set<fs::path> sources;
  for (Entry& entry : payload.entries) {
    const bool is_users_own = entry.reason.kind == Reason::Kind::input && payload.role == Role::application;
    if (is_users_own || entry.source.empty() || !entry.link_target.empty()) continue;
    taken.push_back(&entry);
    sources.insert(entry.source);
  }
  const auto debian = dpkg_origins(sources);
  for (Entry* entry : taken) {
    if (entry->reason.kind == Reason::Kind::data) {
      entry->origin = payload.entries[*entry->reason.parent].origin;
    } else if (const std::optional<CondaFile> file = conda.owner_of(entry->source)) {
      entry->origin = file->origin;
    } else if (const auto found = debian.find(entry->source); found != debian.end()) {
      entry->origin = found->second;
    } else if (entry->elf && entry->elf->is_dynamic()) {
      entry->origin = std::make_shared<Origin>(documented_origin(entry->source, rules));
    }
  }
}

}  // namespace rockpack
