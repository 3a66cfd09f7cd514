#include "core/stage/closure.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/libraries.h"
#include "formats/host_paths.h"
#include "formats/manylinux.h"
#include "rpath/symbols.h"

namespace rockpack {

namespace {

using Kind = Provider::Kind;

bool is_for_paths(const std::string& pattern) { return pattern.find('/') != std::string::npos; }

bool holds(const RocmTree& tree, const fs::path& library) {
  std::error_code absent;
  return fs::canonical(library).native().starts_with((fs::canonical(tree.root()) / "").native()) ||
         std::ranges::any_of(tree.library_folders(), [&](const fs::path& folder) {
           return fs::equivalent(folder / library.filename(), library, absent);
         });
}

}  // namespace

Closure::Closure(StagedPackage& package, std::vector<const StagedPackage*> siblings, StageContext& context)
    : package_(package),
      config_(package.config()),
      context_(context),
      search_(package, context.tree, context.rules, context.loader),
      providers_(package, std::move(siblings), context.environment, context.rules),
      inputs_(inputs_in_load_order()) {}

void Closure::complete() {
  find_distributions();
  for (const FileId file : inputs_) {
    in_process_.clear();
    visit(file, nullptr);
    resolve_visited();
  }
  add_includes();
  keep_opened_names();
  // A library that is only opened at run time can be declared in no other way.
  for (const std::string& pattern : config_.exclude) {
    const auto fits = [&](const LibraryUse& use) {
      return matches_glob(pattern, fs::path(use.name).filename());
    };
    const auto uses_it = [&](FileId file) { return std::ranges::any_of(package_[file].uses, fits); };
    if (!is_for_paths(pattern) && std::ranges::none_of(package_.files(), uses_it))
      package_.add_external({pattern, "excluded"});
  }
}

// Files that nothing else needs come first, so that the others inherit their RPATHs.
std::vector<FileId> Closure::inputs_in_load_order() const {
  std::vector<FileId> inputs;
  std::set<std::string> needed;
  for (const FileId file : package_.files()) {
    const std::shared_ptr<const ElfInfo>& elf = package_[file].elf;
    if (!elf || !elf->is_dynamic()) continue;
    inputs.push_back(file);
    needed.insert(elf->needed.begin(), elf->needed.end());
  }
  std::ranges::stable_partition(inputs, [&](FileId file) {
    return !needed.contains(package_[file].name()) && !needed.contains(package_[file].elf->soname);
  });
  return inputs;
}

// This comes before anything is bundled, since a distribution that provides one library may provide others.
void Closure::find_distributions() {
  std::set<std::string> seen;
  for (const FileId file : inputs_) {
    const StagedFile& staged = package_[file];
    const auto requester = std::make_shared<LoadedFile>(LoadedFile{search_.location_of(staged), staged.elf});
    for (const std::string& name : staged.elf->needed) {
      if (!seen.insert(name).second || package_.libraries().contains(name) || is_platform_library(name) ||
          is_rocm_library(name, context_.rules) || is_interpreter_of(file, name) ||
          providers_.sibling(name, *staged.elf) || package_.payload().role != Role::application)
        continue;
      const Resolution resolution = search_.find(name, requester);
      if (!match_excludes(name, resolution)) providers_.distribution(name, resolution.found.get());
    }
  }
}

void Closure::visit(FileId file, Requester loaded) {
  if (loaded_.contains(file)) return;
  const StagedFile& staged = package_[file];
  loaded_[file] = loaded ? std::move(loaded)
                         : std::make_shared<LoadedFile>(LoadedFile{search_.location_of(staged), staged.elf});
  unresolved_.push_back(file);
}

void Closure::resolve_visited() {
  for (; !unresolved_.empty(); unresolved_.pop_front()) {
    const FileId file = unresolved_.front();
    const std::shared_ptr<const ElfInfo> elf = package_[file].elf;
    for (const std::string& name : elf->needed) resolve_needed(file, name);
    for (const std::string& name : elf->filtees) resolve_needed(file, name);
    for (const std::string& name : elf->auxiliaries) resolve_optional(file, name);
    if (elf->kind == ElfKind::executable)
      for (const std::string& name : elf->auditors) resolve_optional(file, name);
    add_companions(file);
  }
}

Provider Closure::real_file(Provider provider) const {
  if (provider.kind == Kind::build)
    provider.file = package_[provider.file].resolves_to.value_or(provider.file);
  return provider;
}

// An extension module gets the API from whichever Python imports it, and many have no shared library.
bool Closure::is_interpreter_of(FileId file, const std::string& name) const {
  const StagedFile& staged = package_[file];
  if (!matches_glob("libpython3*.so*", name) || staged.elf->kind != ElfKind::shared_library ||
      package_.libraries().contains(name) || is_included(name))
    return false;
  return has_module_entry_point(staged.content, staged.path);
}

void Closure::resolve_needed(FileId file, const std::string& name) {
  if (is_interpreter_of(file, name)) {
    match_excludes(name, {});
    package_.payload().linking[file].unlinked.push_back(name);
  } else if (const std::optional<Provider> provider = provide(name, file, Reason::Kind::needed)) {
    package_[file].uses.push_back({name, real_file(*provider)});
    if (package_.owns(*provider)) in_process_.emplace(name, provider->file);
    if (provider->kind == Kind::external) keep_way_to_external(file, name);
  } else {
    report_missing(name, file, Reason::Kind::needed);
  }
}

// The loader goes on without it, here as on a user's machine.
void Closure::resolve_optional(FileId file, const std::string& name) {
  if (const std::optional<Provider> provider = provide(name, file, Reason::Kind::needed)) {
    package_[file].uses.push_back({name, real_file(*provider)});
  } else if (reported_.insert(name).second) {
    context_.diagnostics.warning(
        {.message =
             fmt::format("{}: {} can use {}, which was not found", config_.name, package_[file].path, name),
         .help = "add its folder to LD_LIBRARY_PATH, or leave it to the user with --exclude"});
  }
}

// A user can have /opt/rocm/lib too. A folder of the build is no use there, and anyone could plant a library
// in it. A driver's folder is not kept either, since a toolkit links against stubs.
void Closure::keep_way_to_external(FileId file, const std::string& name) {
  if (matches_any_glob(context_.rules.host_libraries, name)) return;
  for (const LoadedFile* each = loaded_.at(file).get(); each != nullptr; each = each->parent.get()) {
    for (const std::string& folder : split(each->elf->search_path(), ":")) {
      std::error_code unreadable;
      if (!folder.starts_with('/') || !fs::exists(fs::path(folder) / name, unreadable)) continue;
      if (is_install_path(fs::path(folder).lexically_normal())) {
        add_once(package_.payload().linking[file].kept_folders, folder);
      } else if (reported_.insert(folder).second) {
        context_.diagnostics.warning(
            {.message = fmt::format("{}: {} is left to the user, and the RPATH {} that led to it is removed",
                                    config_.name, name, folder),
             .notes = {"only folders below /opt and /usr are kept"},
             .help = "users need it in LD_LIBRARY_PATH, or in a folder that ldconfig knows"});
      }
      return;
    }
  }
}

std::optional<Provider> Closure::provide(const std::string& name, FileId wanted_by, Reason::Kind reason) {
  const Requester requester = loaded_.at(wanted_by);
  const Resolution resolution =
      reason == Reason::Kind::needed ? search_.find(name, requester) : search_.find_near(name, requester);
  if (auto provider = own_library(name, resolution, wanted_by)) return provider;
  if (auto provider = left_out(name, resolution)) return provider;
  if (auto provider = from_provider(name, resolution, wanted_by)) return provider;
  const bool must_depend = config_.runtime == RuntimeMode::depend &&
                           package_.payload().role == Role::application &&
                           is_rocm_library(name, context_.rules) && !is_included(name);
  if (!resolution.found || must_depend) return std::nullopt;
  const bool is_stray = context_.tree && is_rocm_library(name, context_.rules) && !is_included(name) &&
                        !holds(*context_.tree, resolution.found->path);
  if (is_stray && reported_.insert(name).second) {
    context_.diagnostics.warning(
        {.message = fmt::format("{}: the ROCm tree at {} has no {}", config_.name,
                                context_.tree->root().string(), name),
         .notes = {resolution.found->path.string() + " is bundled instead, and may be of another release"},
         .help = "name the tree that you built with"});
  }
  return bundle(resolution.found, {reason, wanted_by});
}

// The package's own copy wins even where the loader would find the build tree's: two copies of a library
// are two sets of its state.
std::optional<Provider> Closure::own_library(const std::string& name, const Resolution& resolution,
                                             FileId wanted_by) {
  const Requester requester = loaded_.at(wanted_by);
  const std::optional<FileId> found =
      resolution.found ? search_.file_at(resolution.found->path) : std::nullopt;
  const auto real_of = [&](FileId file) { return package_[file].resolves_to.value_or(file); };
  std::optional<FileId> own;
  for (auto [each, end] = package_.libraries().equal_range(fs::path(name).filename()); each != end; ++each) {
    const FileId real = real_of(each->second);
    const bool is_found = found && real == real_of(*found);
    if (same_architecture(*package_[real].elf, *requester->elf) && (!own || is_found)) own = each->second;
  }
  if (!own) own = found;
  if (!own) return std::nullopt;

  // A process has one library of a name. Another input may well load another, and then each gets its own.
  if (in_process_.contains(name) && may_be_renamed(package_[*own])) {
    own = in_process_.at(name);
  } else if (resolution.found && !found && is_other_library(real_of(*own), *resolution.found)) {
    const bool is_kept_apart = may_be_renamed(package_[*own]) && !is_included(name);
    if ((is_kept_apart || package_[wanted_by].area != Area::bundled) && reported_.insert(name).second) {
      context_.diagnostics.warning(
          {.message =
               fmt::format("{}: its files were built against two libraries named {}", config_.name, name),
           .notes = {package_[*own].source.string() + " is bundled",
                     fmt::format("{} finds {}, which is {}", package_[wanted_by].path,
                                 resolution.found->path.string(),
                                 is_kept_apart ? "bundled too" : "not, since this name has to stay")}});
    }
    if (is_kept_apart) return std::nullopt;
  }
  const FileId real = real_of(*own);
  const StagedFile& library = package_[real];
  visit(real, std::make_shared<LoadedFile>(LoadedFile{search_.location_of(library), library.elf, requester}));
  return Provider::of(*own);
}

bool Closure::is_other_library(FileId bundled, const LoadedFile& found) const {
  const StagedFile& file = package_[bundled];
  return file.area == Area::bundled && !file.source.empty() && !fs::equivalent(file.source, found.path) &&
         !same_bytes(file.content, Content::of_file(found.path));
}

// A pattern with a slash is for where the library lies, before or after symlinks are resolved.
bool Closure::match_excludes(const std::string& name, const Resolution& resolution) {
  bool is_excluded = false;
  for (const std::string& pattern : config_.exclude) {
    const bool matches =
        is_for_paths(pattern)
            ? resolution.found &&
                  (matches_glob(pattern, resolution.found->path.lexically_normal().string()) ||
                   matches_glob(pattern, fs::canonical(resolution.found->path).string()))
            : matches_glob(pattern, fs::path(name).filename());
    if (matches) context_.used_excludes.insert(pattern);
    is_excluded = is_excluded || matches;
  }
  return is_excluded;
}

std::optional<Provider> Closure::left_out(const std::string& name, const Resolution& resolution) {
  const auto external = [&](const char* reason) {
    package_.add_external({name, reason, resolution.found ? resolution.found->path : fs::path()});
    return Provider{Kind::external};
  };
  const bool is_excluded = match_excludes(name, resolution);
  if (is_platform_library(name) && (is_excluded || !is_included(name))) return Provider{Kind::platform};
  if (is_excluded) return external("excluded");
  if (is_included(name)) return std::nullopt;
  if (matches_any_glob(context_.rules.host_libraries, name)) return external("must match the host");
  if (config_.runtime == RuntimeMode::system && package_.payload().role == Role::application &&
      is_rocm_library(name, context_.rules))
    return external("system runtime");
  return std::nullopt;
}

std::optional<Provider> Closure::from_provider(const std::string& name, const Resolution& resolution,
                                               FileId wanted_by) {
  if (is_included(name)) return std::nullopt;
  const LoadedFile* found = resolution.found.get();
  const bool depends = config_.runtime == RuntimeMode::depend;
  if (auto provider = providers_.sibling(name, *package_[wanted_by].elf)) return provider;
  // A tree that is cut into packages may itself be AMD's wheels, which those packages are to replace.
  if (package_.payload().role != Role::application && found != nullptr && site_packages_of(found->path))
    return std::nullopt;
  if (auto provider = providers_.known_distribution(name)) return provider;
  if (auto provider = providers_.distribution(name, found)) return provider;
  if (!depends || found == nullptr) return std::nullopt;
  if (is_rocm_library(name, context_.rules)) {
    if (auto provider = providers_.distribution(name, nullptr)) return provider;
  }
  return providers_.conda_package(*found);
}

// It is bundled under its SONAME, so that the loader knows it when another package asks for the same library.
Provider Closure::bundle(const Requester& library, const Reason& reason) {
  const std::string& soname = library->elf->soname;
  const std::string name = fs::path(soname.empty() ? library->path : fs::path(soname)).filename();
  std::string path = "lib/" + name;
  // Further libraries of that name go to lib/2, lib/3 and so on.
  for (int number = 2; const std::optional<FileId> taken = package_.at_path(Area::bundled, path); ++number) {
    if (!may_be_renamed(package_[*taken]) || !is_other_library(*taken, *library)) return Provider::of(*taken);
    path = fmt::format("lib/{}/{}", number, name);
  }
  const fs::path source = fs::canonical(library->path);
  const FileId file = package_.add({.area = Area::bundled,
                                    .path = path,
                                    .content = Content::of_file(source),
                                    .executable = true,
                                    .keeps_name = is_included(name) && !is_platform_library(name),
                                    .reason = reason,
                                    .source = source});
  package_.read_new_files(context_.rules);
  visit(file, library);
  return Provider::of(file);
}

void Closure::report_missing(const std::string& name, FileId wanted_by, Reason::Kind reason) {
  if (!reported_.insert(name).second) return;
  const Resolution resolution = search_.find(name, loaded_.at(wanted_by));
  const bool is_rocm = is_rocm_library(name, context_.rules);
  const std::string use =
      fmt::format("{} {} {}{}", package_[wanted_by].path, reason == Reason::Kind::needed ? "needs" : "opens",
                  name, reason == Reason::Kind::needed ? "" : " by name");
  Diagnostic missing{.message = use + ", which was not found", .notes = describe_search(resolution.searched)};
  if (is_rocm && config_.runtime == RuntimeMode::depend) {
    missing.message = use + ", and no package that it could depend on holds that";
    missing.notes = {"looked in the config's other packages, the --python environment and conda-meta"};
    missing.help =
        "add a package with that component, name the environment that has ROCm or torch with "
        "--python, or use --runtime bundle";
  } else {
    missing.help =
        fmt::format("{}, or leave it to the user with --exclude '{}'",
                    is_rocm ? "name the ROCm tree that has it with --rocm DIR"
                            : "add its folder to LD_LIBRARY_PATH, name the environment that has it "
                              "with --python",
                    name);
  }
  for (FileId file = wanted_by; package_[file].reason.parent; file = *package_[file].reason.parent) {
    missing.notes.push_back(
        fmt::format("{} is there for {}", package_[file].path, package_[*package_[file].reason.parent].path));
  }
  context_.diagnostics.error(std::move(missing));
}

}  // namespace rockpack
