#include "core/report/comparison.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "core/report/coverage_table.h"
#include "core/rocm/coverage.h"
#include "core/rocm/libraries.h"
#include "core/rocm/splitting.h"

namespace rockpack {
namespace {

template <class Value>
std::vector<Change<Value>> changes_between(const std::map<std::string, Value>& before,
                                           const std::map<std::string, Value>& after) {
  std::map<std::string, Change<Value>> all;
  for (const auto& [name, value] : before) all[name].before = value;
  for (const auto& [name, value] : after) all[name].after = value;
  std::vector<Change<Value>> changes;
  for (const auto& [name, change] : all)
    if (change.before != change.after) changes.push_back({name, change.before, change.after});
  return changes;
}

// Returns "1.2" for libx.so.1.2.
std::string version_suffix(const std::string& name) {
  const size_t at = name.rfind(".so.");
  return at == std::string::npos ? "" : name.substr(at + 4);
}

// Gives a package's files names that stay the same from one build to the next, so that they can be paired: a
// version becomes `*`, and a hash is left out. Files that would then share a name keep their real paths.
class StableNames {
 public:
  explicit StableNames(const Package& package) : build_(split_build_of(package)) {
    for (const PackageFile& file : package.files)
      if (file.device_code && !file.device_code->split_build.empty()) build_ = file.device_code->split_build;
    std::map<std::string, std::vector<const PackageFile*>> alike;
    for (const PackageFile& file : package.files) alike[without_version(file)].push_back(&file);
    for (const auto& [name, files] : alike) {
      for (const PackageFile* file : files) {
        const std::string& unique = names_[file->archive_path] =
            files.size() == 1 ? name : file->archive_path;
        files_[unique] = file;
      }
    }
  }

  const std::map<std::string, const PackageFile*>& files() const { return files_; }
  std::string of(const std::string& path) const { return names_.contains(path) ? names_.at(path) : path; }

 private:
  std::string without_version(const PackageFile& file) const {
    std::vector<std::string> parts =
        split(build_.empty() ? file.archive_path : replace_all(file.archive_path, build_, "*"), "/");
    for (std::string& part : parts) {
      if (matches_any_glob({"*-[0-9]*.dist-info", "*-[0-9]*.data"}, part))
        part = part.substr(0, part.find('-')) + "-*" + fs::path(part).extension().string();
    }
    if (file.elf && file.elf->kind == ElfKind::shared_library) {
      const std::string name = unhashed_name(parts.back());
      const std::string version = version_suffix(name);
      parts.back() = version.empty() ? name : name.substr(0, name.size() - version.size()) + "*";
    }
    return join(parts, "/");
  }

  std::string build_;
  std::map<std::string, std::string> names_;  // By archive path.
  std::map<std::string, const PackageFile*> files_;
};

struct Side {
  const Inspection& inspection;
  StableNames names{inspection.package};
};

std::vector<Change<uint64_t>> changed_files(const Side& before, const Side& after) {
  const auto digests = [](const Side& side) {
    std::map<std::string, std::string> by_name;
    for (const auto& [name, file] : side.names.files())
      by_name[name] = side.inspection.details.digests.at(file->archive_path);
    return by_name;
  };
  const auto size = [](const Side& side, const std::string& name) {
    const auto file = side.names.files().find(name);
    return file == side.names.files().end() ? std::nullopt : std::optional(file->second->content.size());
  };
  std::vector<Change<uint64_t>> changes;
  for (const Change<std::string>& change : changes_between(digests(before), digests(after)))
    changes.push_back({change.name, size(before, change.name), size(after, change.name)});
  return changes;
}

// The bytes of each library for each GPU. A host package reports those of its device packages too, so a
// device package that was joined with it reports none.
std::map<std::string, std::map<std::string, uint64_t>> device_bytes(const Side& side, const Rules& rules) {
  const Inspection& inspection = side.inspection;
  std::map<std::string, std::map<std::string, uint64_t>> by_library;
  if (inspection.joined && inspection.record && has_host(inspection.record->split_role)) return by_library;
  for (const CoverageRow& row : coverage_rows(inspection.with_device_code(), rules))
    by_library[side.names.of(row.name) + row.qualifier()] = bytes_by_gpu(row.bytes_by_target);
  return by_library;
}

std::map<std::string, std::string> bundled_versions(const Side& side) {
  std::map<std::string, std::string> versions = origins_of(side.inspection);
  for (const auto& [name, file] : side.names.files()) {
    if (!file->elf || file->elf->kind != ElfKind::shared_library) continue;
    const std::string version =
        std::max(version_suffix(file->archive_path), version_suffix(file->elf->soname));
    if (version.empty()) continue;
    const std::string library = fs::path(name).filename();
    versions[library] = version;
    // A library that no package owns is listed as its own origin, which would only repeat this entry.
    const auto own = versions.find(library.substr(0, library.find(".so")));
    if (own != versions.end() && own->second == version) versions.erase(own);
  }
  return versions;
}

// The pins between a host package and its device packages change with every release, which is not worth
// reporting. So their version is replaced by `*`.
std::map<std::string, std::string> requirements_by_name(const Inspection& inspection) {
  const Package& package = inspection.package;
  const std::string host = inspection.record ? normalize_project_name(inspection.record->host) : "";
  const std::string devices = device_package_name(normalize_project_name(package.name), "");
  std::map<std::string, std::set<std::string>> all;
  for (const std::string& text : package.requirements) {
    const std::string name = normalize_project_name(text.substr(0, text.find_first_of(" <>=!~[(;@")));
    const bool is_own = name == host || name.starts_with(devices);
    all[name].insert(is_own ? replace_all(text, "==" + package.version, "==*") : text);
  }
  std::map<std::string, std::string> joined;
  for (const auto& [name, texts] : all) joined[name] = join({texts.begin(), texts.end()}, " | ");
  return joined;
}

// The symbols that were exported before and no longer are. One that had no version still counts as exported
// if it now has a default version, since that is what a program which asks for no version gets.
std::vector<std::string> lost_symbols(const std::vector<DynamicSymbol>& before,
                                      const std::vector<DynamicSymbol>& after) {
  std::set<std::pair<std::string_view, std::string_view>> kept;
  for (const DynamicSymbol& symbol : after) {
    kept.emplace(symbol.name, symbol.version);
    if (symbol.default_version) kept.emplace(symbol.name, "");
  }
  std::set<std::string> lost;
  for (const DynamicSymbol& symbol : before) {
    // The compiler names these after each compilation, and nothing links to them.
    if (kept.contains({symbol.name, symbol.version}) ||
        matches_any_glob({"__hip_cuid_*", "__hip_fatbin_*", "__hip_gpubin_handle_*"}, symbol.name))
      continue;
    lost.insert(demangle(symbol.name) + (symbol.version.empty() ? "" : "@" + symbol.version));
  }
  return {lost.begin(), lost.end()};
}

void compare_symbols(const Side& before, const Side& after, Comparison& comparison) {
  const auto has_changed = [&](const auto& named) {
    const PackageFile& old = *named.second;
    const auto now = after.names.files().find(named.first);
    return old.elf && now != after.names.files().end() &&
           before.inspection.details.digests.at(old.archive_path) !=
               after.inspection.details.digests.at(now->second->archive_path);
  };
  // Reading the exports may unpack both archives, so it is skipped if no ELF file has changed.
  if (std::ranges::none_of(before.names.files(), has_changed)) return;
  const Exports exports_after = after.inspection.details.read_exports();
  for (const auto& [path, exports] : before.inspection.details.read_exports()) {
    const auto file = after.names.files().find(before.names.of(path));
    if (file == after.names.files().end()) continue;
    const auto now = exports_after.find(file->second->archive_path);
    if (now == exports_after.end()) continue;
    if (std::vector<std::string> lost = lost_symbols(exports, now->second); !lost.empty())
      comparison.lost_symbols[file->first] = std::move(lost);
  }
}

std::vector<std::string> gpus_only_in(const Inspection& one, const Inspection& other, const Config& config) {
  const auto covered = [&](const Inspection& each) {
    return covered_targets(each.with_device_code(), each.terms(config));
  };
  std::vector<std::string> gpus = covered(one);
  for (const std::string& gpu : covered(other)) std::erase(gpus, gpu);
  return gpus;
}

Comparison compare_pair(const Inspection& old_package, const Inspection& new_package, const Config& config) {
  const Side before{old_package};
  const Side after{new_package};
  Comparison comparison{
      .before = &old_package,
      .after = &new_package,
      .files = changed_files(before, after),
      .lost_gpus = gpus_only_in(old_package, new_package, config),
      .new_gpus = gpus_only_in(new_package, old_package, config),
      .bundled = changes_between(bundled_versions(before), bundled_versions(after)),
      .requirements = changes_between(requirements_by_name(old_package), requirements_by_name(new_package))};
  using Sizes = std::map<std::string, uint64_t>;
  for (const Change<Sizes>& library :
       changes_between(device_bytes(before, config.rules), device_bytes(after, config.rules)))
    comparison.device_code[library.name] =
        changes_between(library.before.value_or(Sizes()), library.after.value_or(Sizes()));
  compare_symbols(before, after, comparison);
  return comparison;
}

// The first `count` traits by which packages are paired. compare() tries all five, and then fewer.
std::vector<std::string> traits_of(const Inspection& inspection, size_t count) {
  const Package& package = inspection.package;
  std::vector<std::string> traits{normalize_project_name(package.name), package.format,
                                  inspection.record ? inspection.record->gpu_folder : "",
                                  package.platform.architecture, package.python.text};
  traits.resize(count);
  return traits;
}

}  // namespace

std::vector<Comparison> compare(const std::vector<Inspection>& before, const std::vector<Inspection>& after,
                                const Config& config) {
  std::vector<Comparison> comparisons;
  for (const Inspection& inspection : after) comparisons.push_back({.after = &inspection});
  std::vector<const Inspection*> unpaired;
  for (const Inspection& inspection : before) unpaired.push_back(&inspection);
  // A single package on each side is compared whatever the two are. Otherwise a pair must have at least the
  // same name, format and GPU folder.
  const size_t fewest = before.size() == 1 && after.size() == 1 ? 0 : 3;
  for (const size_t count : {size_t{5}, size_t{4}, fewest}) {
    for (Comparison& comparison : comparisons) {
      const auto partner = std::ranges::find_if(unpaired, [&](const Inspection* each) {
        return traits_of(*each, count) == traits_of(*comparison.after, count);
      });
      if (comparison.before != nullptr || partner == unpaired.end()) continue;
      comparison = compare_pair(**partner, *comparison.after, config);
      unpaired.erase(partner);
    }
  }
  for (const Inspection* inspection : unpaired) comparisons.push_back({.before = inspection});
  return comparisons;
}

}  // namespace rockpack
