#include "core/check/simulated_install.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/graph_walk.h"
#include "base/lists.h"
#include "base/parallel.h"
#include "base/text.h"
#include "core/rocm/gpus.h"
#include "core/rocm/libraries.h"
#include "formats/manylinux.h"

namespace rockpack {
namespace {

using Owner = Binary::Owner;

// No folder can lie here, so the resolver finds nothing but the files that it is given.
const fs::path simulated_prefix = "/dev/null/prefix";

// Drops the RPATH entries that do not start with a variable such as $ORIGIN, and the NEEDED entries that are
// absolute. They lead out of the package, so what this machine has there must not count.
std::shared_ptr<const ElfInfo> with_own_folders_only(const ElfInfo& elf) {
  auto copy = std::make_shared<ElfInfo>(elf);
  for (std::optional<std::string>* path : {&copy->rpath, &copy->runpath}) {
    if (!*path) continue;
    std::vector<std::string> folders = split(**path, ":");
    std::erase_if(folders, [](const std::string& folder) { return !folder.starts_with('$'); });
    *path = folders.empty() ? simulated_prefix.parent_path().string() : join(folders, ":");
  }
  std::erase_if(copy->needed, [](const std::string& name) { return name.starts_with('/'); });
  return copy;
}

// "rocm" of rocm-sdk-core and of _rocm_sdk_libraries.
std::string first_word(const std::string& name) {
  const std::vector<std::string> words = split(to_lower(name), "-_.");
  return words.empty() ? "" : words.front();
}

bool is_named_like_a_library(const std::string& path) {
  return path.ends_with(".so") || path.find(".so.", path.rfind('/') + 1) != std::string::npos;
}

}  // namespace

std::string Binary::library_name() const {
  return unhashed_name(elf->soname.empty() ? file_name() : elf->soname);
}

// In a conda package the prefix is a placeholder, which the installer replaces. In an archive that was
// installed for checking, that has already happened, so the real prefix is worked out from where the file
// lies.
bool is_install_prefix(const std::string& text, const PackageFile& file) {
  if (matches_any_glob({"*placehold*", "*anaconda1anaconda2*"}, text)) return true;
  const auto* source = dynamic_cast<const FileSource*>(file.content.pieces().front().source.get());
  if (!source || file.staged || !source->path().string().ends_with("/" + file.install_path)) return false;
  const std::string path = source->path();
  return text.find(path.substr(0, path.size() - file.install_path.size() - 1)) != std::string::npos;
}

SimulatedInstall::SimulatedInstall(Subject given, DependencyFiles found)
    : subject(std::move(given)),
      terms(*subject.terms),
      rules(terms.rules),
      package(*subject.package),
      dependencies(std::move(found)),
      files(subject, dependencies) {
  LoaderSettings settings;
  settings.use_system = false;
  for (const Package* owner : subject.packages()) add_files(*owner, settings);
  add_dependency_files(settings);
  // Symlinks come last, since they may lead into another package, and through each other.
  for (size_t placed = 0; placed != by_path_.size();) {
    placed = by_path_.size();
    for (const Package* owner : subject.packages()) {
      for (const PackageFile& file : owner->files) {
        if (file.link_target.empty()) continue;
        const std::string path = owner->path_beside(package, file);
        const fs::path target = (simulated_prefix / path).parent_path() / file.link_target;
        if (const auto found = by_path_.find(target.lexically_normal()); found != by_path_.end())
          place(path, found->second, settings);
      }
    }
  }
  installed_ = std::make_unique<Resolver>(std::move(settings));

  std::vector<const Binary*> own;
  std::set<const Binary*> needed;
  for (const Binary& binary : binaries_) {
    if (binary.owner != Owner::package) continue;
    own.push_back(&binary);
    for (const std::string& name : binary.elf->needed)
      for (auto [it, end] = by_file_name_.equal_range(name); it != end; ++it) needed.insert(it->second);
  }
  // A library may rely on the RPATH and the symbols of the file that loads it. So the files that nothing
  // needs become roots first, and a library becomes a root only if none of those has mapped it.
  for (const Binary* binary : own)
    if (!needed.contains(binary)) add_scope(*binary);
  for (const Binary* binary : own)
    if (!is_mapped(*binary)) add_scope(*binary);
}

std::set<const Binary*> SimulatedInstall::rocm_libraries_in_use() const {
  std::set<const Binary*> used;
  for (const Scope& scope : scopes_) {
    const auto rocm_needs_of = [&](const Binary* binary) {
      std::vector<const Binary*> needs;
      for (const std::string& name : binary->elf->needed)
        if (const auto found = scope.by_name.find(name);
            found != scope.by_name.end() && is_rocm_library(name, rules))
          needs.push_back(found->second);
      return needs;
    };
    for (const Binary* binary : scope.files) {
      if (binary->owner != Owner::package) continue;
      for (const Binary* needed : reachable_from(binary, rocm_needs_of)) used.insert(needed);
    }
  }
  return used;
}

std::vector<std::string> SimulatedInstall::wanted_targets() const {
  return subject.gpus.empty() ? facts.targets : amd_targets(subject.gpus);
}

const std::string& SimulatedInstall::package_name() const {
  return subject.plan ? subject.plan->payload().config.name : package.name;
}

const StagedFile* SimulatedInstall::staged(const PackageFile& file) const {
  return subject.plan && file.staged ? &subject.plan->variant->graph()[*file.staged] : nullptr;
}

std::string SimulatedInstall::shown_path(const PackageFile& file) const {
  return staged(file) ? staged(file)->path : file.archive_path;
}

bool SimulatedInstall::can_open(const std::string& name,
                                const std::shared_ptr<const LoadedFile>& opener) const {
  const Resolution resolution = installed_->resolve(name, opener);
  return resolution.found && by_path_.contains(resolution.found->path.lexically_normal());
}

bool SimulatedInstall::is_optional(const Binary& file, const std::string& library) const {
  // A main file is one that users reach directly: a program, a library in a library folder, or a top-level
  // module.
  const auto is_main = [&](const Binary& binary) {
    const auto module = facts.modules.find(binary.name);
    return binary.elf->kind != ElfKind::shared_library ||
           (module != facts.modules.end()
                ? std::ranges::count(facts.top_modules, module->second) > 0
                : matches_any_glob({"lib", "lib64", "*-linux-gnu"},
                                   fs::path(binary.install_path).parent_path().filename()));
  };
  // A name with a hash belongs to a library that was bundled, so its absence is a mistake.
  if (is_main(file) || unhashed_name(library) != library || is_rocm_library(library, rules)) return false;
  const auto is_for_gpu = [](const auto& loaded) { return is_gpu_library(loaded.first); };
  const auto is_own_main = [&](const Binary* binary) {
    return binary->owner == Owner::package && is_main(*binary);
  };
  bool has_other_code = false;
  for (const Scope& scope : scopes_) {
    if (scope.loaded.contains(&file) &&
        (is_main(*scope.root) || std::ranges::any_of(scope.by_name, is_for_gpu) ||
         std::ranges::any_of(scope.unseen, is_gpu_library)))
      return false;
    has_other_code |=
        (scope.unreached.empty() && !scope.unseen.contains(library) && !scope.loaded.contains(&file)) ||
        std::ranges::any_of(scope.files, is_own_main);
  }
  return has_other_code;
}

// Any absent requirement could install a path, with two exceptions. A project does not write into another's
// folder in site-packages, unless the two are parts of one whole, which shows in the first word of their
// names. And it does not write into a folder of bundled libraries. Device packages, and the packages that the
// build took libraries from, may do both.
std::vector<std::string> SimulatedInstall::could_install(const std::string& path) const {
  const std::string site = package.site_packages + "/";
  const std::string top = path.starts_with(site) ? path.substr(0, path.find('/', site.size())) : "";
  const bool is_bundled = path.find(".libs/") != std::string::npos;
  const bool is_taken = is_bundled || (!top.empty() && !files.under(top).empty());
  std::vector<std::string> names = dependencies.absent;
  std::erase_if(names, [&](const std::string& name) {
    if (!is_taken || name.find("gfx") != std::string::npos ||
        std::ranges::count(subject.providers, name, &Dependency::name) > 0)
      return false;
    return is_bundled || first_word(name) != first_word(top.substr(site.size()));
  });
  return names;
}

std::vector<std::string> SimulatedInstall::could_supply(
    const std::string& name, const std::shared_ptr<const LoadedFile>& opener) const {
  std::vector<std::string> names;
  for (const SearchedPlace& searched : installed_->resolve(name, opener).searched) {
    const std::string path =
        (fs::path(searched.place) / name).lexically_normal().lexically_relative(simulated_prefix);
    if (!is_contained_path(path)) continue;
    for (const std::string& each : could_install(path)) add_once(names, each);
  }
  return names;
}

void SimulatedInstall::place(const std::string& install_path, const Binary* binary,
                             LoaderSettings& settings) {
  const fs::path path = (simulated_prefix / install_path).lexically_normal();
  if (!by_path_.emplace(path, binary).second) return;
  settings.planned_files[path] = with_own_folders_only(*binary->elf);
  by_file_name_.emplace(path.filename(), binary);
}

void SimulatedInstall::add_files(const Package& owner, LoaderSettings& settings) {
  const bool is_own = &owner == &package;
  for (const PackageFile& file : owner.files) {
    if (!file.elf || !file.elf->is_dynamic() || !file.link_target.empty()) continue;
    binaries_.push_back({is_own ? Owner::package : Owner::sibling,
                         is_own ? file.archive_path : fmt::format("{} of {}", file.archive_path, owner.name),
                         owner.path_beside(package, file), file.content, file.elf});
    place(binaries_.back().install_path, &binaries_.back(), settings);
  }
}

void SimulatedInstall::add_dependency_files(LoaderSettings& settings) {
  std::map<fs::path, std::vector<std::string>> names_by_real_path;
  for (const auto& [install_path, file] : dependencies.files) {
    if (!is_named_like_a_library(install_path)) continue;
    std::error_code missing;
    const fs::path real = fs::canonical(file.on_disk, missing);
    if (!missing && fs::is_regular_file(real)) names_by_real_path[real].push_back(install_path);
  }
  const std::vector<std::pair<fs::path, std::vector<std::string>>> libraries(names_by_real_path.begin(),
                                                                             names_by_real_path.end());
  std::vector<Binary> read(libraries.size());
  parallel_for(libraries.size(), [&](size_t i) {
    const auto& [real, names] = libraries[i];
    const Content content = Content::of_file(real);
    if (!is_elf(content)) return;
    read[i] = {Owner::dependency,
               fmt::format("{} of {}", real.filename().string(), dependencies.files.at(names.back()).owner),
               names.back(), content, std::make_shared<const ElfInfo>(read_elf(content, real))};
  });
  for (size_t i = 0; i < libraries.size(); ++i) {
    if (!read[i].elf || !read[i].elf->is_dynamic()) continue;
    binaries_.push_back(std::move(read[i]));
    for (const std::string& name : libraries[i].second) place(name, &binaries_.back(), settings);
  }
}

void SimulatedInstall::add_scope(const Binary& root) {
  Scope scope;
  scope.root = &root;
  load(root, scope);
  // These are already loaded in any process that opens a library.
  if (root.elf->kind == ElfKind::shared_library) {
    for (const char* name : {"libc.so.6", "libm.so.6"}) {
      const auto found = system_.resolve(name, scope.loaded.at(&root)).found;
      if (found) load_from_system(name, found, Owner::platform, scope);
    }
  }
  mapped_.insert(scope.files.begin(), scope.files.end());
  scopes_.push_back(std::move(scope));
}

void SimulatedInstall::load(const Binary& start, Scope& scope) {
  const auto root = std::make_shared<const LoadedFile>(
      LoadedFile{(simulated_prefix / start.install_path).lexically_normal(),
                 with_own_folders_only(*start.elf), nullptr});
  const LoadOrder order = load_order(*installed_, root);
  const auto binary_of = [&](const std::shared_ptr<const LoadedFile>& file) -> const Binary* {
    if (file == root) return &start;
    const auto found = by_path_.find(file->path.lexically_normal());
    return found == by_path_.end() ? nullptr : found->second;
  };
  for (const auto& file : order.files) {
    const Binary* binary = binary_of(file);
    if (!binary) continue;
    add_once(scope.files, binary);
    scope.loaded.emplace(binary, file);
    scope.by_name.emplace(file->path.filename(), binary);
    scope.by_name.emplace(binary->elf->soname, binary);
    for (const std::string& name : binary->elf->needed)
      if (name.starts_with('/')) supply({name, file, {}}, *binary, scope);
  }
  for (const MissingLibrary& missing : order.missing)
    if (const Binary* requester = binary_of(missing.requester)) supply(missing, *requester, scope);
}

// Decides where a library comes from that no RPATH leads to: the platform, the user, an installed file that
// is out of reach, or nowhere.
void SimulatedInstall::supply(const MissingLibrary& missing, const Binary& requester, Scope& scope) {
  const std::string& name = missing.name;
  if (scope.by_name.contains(name)) return;
  if (is_platform_library(name)) {
    load_from_system(name, system_.resolve(name, missing.requester).found, Owner::platform, scope);
    return;
  }
  if (is_external(name)) {
    // Only the copy that the build saw is read, since another may be of another version.
    const auto external = std::ranges::find(subject.externals, name, &External::name);
    const bool is_here = external != subject.externals.end() && fs::is_regular_file(external->found_at);
    load_from_system(name, is_here ? system_.resolve(external->found_at, missing.requester).found : nullptr,
                     Owner::external, scope);
    return;
  }
  if (matches_any_glob(rules.host_libraries, name)) {
    // The symbol check knows the Python API by its names.
    if (!name.starts_with("libpython")) scope.unseen.insert(name);
    return;
  }

  const auto fits = [&](const Binary& binary) {
    return !binary.install_path.empty() && (binary.elf->soname == name || binary.file_name() == name) &&
           same_architecture(*binary.elf, *requester.elf);
  };
  const auto elsewhere = std::ranges::find_if(binaries_, fits);
  if (elsewhere != binaries_.end()) {
    scope.unreached.push_back({name, &requester, &*elsewhere});
    scope.by_name.emplace(name, &*elsewhere);
    return load(*elsewhere, scope);
  }
  // Python code can import a requirement first, whose libraries are then already loaded and need no RPATH. So
  // any absent requirement may supply this one, unless its name has a hash, which shows that it was meant to
  // be bundled.
  const bool may_come_first = scope.root->elf->kind == ElfKind::shared_library &&
                              package.python.kind != PythonAbi::Kind::none && unhashed_name(name) == name;
  scope.unreached.push_back({name, &requester, nullptr,
                             may_come_first ? dependencies.absent : could_supply(name, missing.requester)});
}

void SimulatedInstall::load_from_system(const std::string& name,
                                        const std::shared_ptr<const LoadedFile>& found, Owner owner,
                                        Scope& scope) {
  if (!found) {
    scope.unseen.insert(name);
    return;
  }
  if (scope.by_name.contains(name)) return;
  // It is loaded as a root, so that it inherits no RPATH from the simulated prefix.
  const auto root = std::make_shared<const LoadedFile>(LoadedFile{found->path, found->elf, nullptr});
  for (const auto& file : load_order(system_, root).files) {
    const Binary*& binary = by_path_[file->path];
    if (!binary) {
      const Owner its_owner = is_platform_library(file->path.filename()) ? Owner::platform : owner;
      binary =
          &binaries_.emplace_back(Binary{its_owner, file->path, "", Content::of_file(file->path), file->elf});
    }
    add_once(scope.files, binary);
    if (file == root) scope.by_name.emplace(name, binary);
  }
}

}  // namespace rockpack
