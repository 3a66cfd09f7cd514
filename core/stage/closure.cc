#include "core/stage/closure.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "core/rocm/device_code.h"
#include "core/rocm/libraries.h"
#include "formats/manylinux.h"
#include "rpath/sections.h"

namespace rockpack {

namespace {

using Kind = Provider::Kind;

// Whether the library lies in the tree, or one of the tree's library folders has a symlink or a hard link to
// it.
bool holds(const RocmTree& tree, const fs::path& library) {
  std::error_code absent;
  return fs::canonical(library).native().starts_with((fs::canonical(tree.root()) / "").native()) ||
         std::ranges::any_of(tree.library_folders(), [&](const fs::path& folder) {
           return fs::equivalent(folder / library.filename(), library, absent);
         });
}

// Returns the folder for a bundled library, which is normally lib/. A library that finds its kpack archives
// through several `..` has to lie that many folders deep, or the archives would land outside the bundled
// files.
std::string folder_for(const fs::path& source, const ElfInfo& elf) {
  const Content content = Content::of_file(source);
  if (std::ranges::count(read_sections(content, source), ".rocm_kpack_ref", &Section::name) == 0)
    return "lib/";
  ptrdiff_t depth = 1;
  for (const fs::path glob : read_kpack_globs(source, content, elf))
    depth = std::max(depth, std::ranges::count(glob.lexically_normal(), ".."));
  std::string folder = "lib/";
  while (--depth > 0) folder += "kpack/";
  return folder;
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
  unlink_helpers_from_python();
  declare_opened_externals();
}

// The loader lets a library inherit the RPATHs of the files that loaded it. So the files that nothing else
// needs come first, and the others are reached through them.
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

// Finds the Python distributions that provide the inputs' libraries. This comes before anything is bundled,
// because a distribution that provides one library may provide others, as torch does its own HIP.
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
      if (resolution.found && search_.file_at(resolution.found->path)) continue;
      if (match_excludes(name, resolution)) continue;
      const LoadedFile* found = resolution.found.get();
      if (providers_.distribution(name, found) || found == nullptr) continue;
      // A linker records a library's SONAME, so a library with another SONAME is not the one that was linked
      // to. An extension for torch has no RPATH, and the loader may have found the system's own torch.
      if (!found->elf->soname.empty() && found->elf->soname != name) providers_.distribution(name, nullptr);
    }
  }
}

// Queues a file to have its needs resolved, unless it was reached before. `loaded` says how the loader
// reached it, and is null for a file that is loaded on its own.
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
    take_split_code(file);
    const std::shared_ptr<const ElfInfo> elf = package_[file].elf;
    for (const std::string& name : elf->needed) resolve_needed(file, name);
    for (const std::string& name : elf->filtees) resolve_needed(file, name);
    for (const std::string& name : elf->auxiliaries) resolve_optional(file, name);
    if (elf->kind == ElfKind::executable)
      for (const std::string& name : elf->auditors) resolve_optional(file, name);
    add_companions(file);
  }
}

// If the provider is a symlink of the build, returns the file that it leads to.
Provider Closure::real_file(Provider provider) const {
  if (provider.kind == Kind::build)
    provider.file = package_[provider.file].resolves_to.value_or(provider.file);
  return provider;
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

// For DT_AUXILIARY and a program's DT_AUDIT. The loader goes on without such a library, so a missing one is
// only a warning.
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

// Decides who provides a library. The first of these that applies wins:
// - the package has it already;
// - it is left to the user's machine;
// - a sibling or an installed package has it, and becomes a dependency;
// - a repaired wheel that the package links to has left it to the user;
// - it is bundled.
// Returns nullopt if it was not found, or if it is ROCm's and --runtime depend forbids bundling it.
std::optional<Provider> Closure::provide(const std::string& name, FileId wanted_by, Reason::Kind reason) {
  const Requester requester = loaded_.at(wanted_by);
  const Resolution resolution =
      reason == Reason::Kind::needed ? search_.find(name, requester) : search_.find_near(name, requester);
  if (auto provider = own_library(name, resolution, wanted_by)) return provider;
  if (auto provider = left_out(name, resolution)) return provider;
  if (auto provider = from_provider(name, resolution, wanted_by)) return provider;
  // A process has one copy of a library. If a dependency leaves this one to the user, the user's copy is
  // loaded by then, and a bundled one would go unused.
  if (const std::string other = is_included(name) ? "" : providers_.distribution_leaving(name);
      !other.empty()) {
    package_.add_external(
        {name, "left out by " + other, resolution.found ? resolution.found->path : fs::path()});
    return Provider{Kind::external};
  }
  const bool must_depend = config_.runtime == RuntimeMode::depend &&
                           package_.payload().role == Role::application &&
                           is_rocm_library(name, context_.rules) && !is_included(name);
  if (!resolution.found || must_depend) return std::nullopt;
  const bool is_stray = context_.tree && is_rocm_library(name, context_.rules) && !is_included(name) &&
                        !holds(*context_.tree, resolution.found->path);
  if (is_stray && reported_.insert(name).second) {
    package_.payload().library_faults.emplace(
        name, Diagnostic{.message = fmt::format("{}: the ROCm tree at {} has no {}", config_.name,
                                                context_.tree->root().string(), name),
                         .notes = {resolution.found->path.string() +
                                   " would be bundled instead, and may be of another release"},
                         .help = "name the tree that you built with"});
  }
  return bundle(resolution.found, {reason, wanted_by});
}

// Returns the package's own copy of a library, if it has one that will do. That copy wins even where the
// loader would find the build tree's, because two copies in one process would each have their own state.
std::optional<Provider> Closure::own_library(const std::string& name, const Resolution& resolution,
                                             FileId wanted_by) {
  const Requester requester = loaded_.at(wanted_by);
  const std::optional<FileId> found =
      resolution.found ? search_.file_at(resolution.found->path) : std::nullopt;
  const auto real_of = [&](FileId file) { return package_[file].resolves_to.value_or(file); };
  std::optional<FileId> own;
  for (const FileId each : package_.libraries_named(fs::path(name).filename())) {
    const bool is_found = found && real_of(each) == real_of(*found) && !is_for_some_cpus(package_[each].path);
    if (same_architecture(*package_[real_of(each)].elf, *requester->elf) && (!own || is_found)) own = each;
  }
  if (!own) own = found;
  if (!own) return std::nullopt;

  // A process has only one library of a name, so the current input keeps the one that it has loaded. Another
  // input may find a different library of that name, and then each gets its own.
  if (in_process_.contains(name) && may_be_renamed(package_[*own])) {
    own = in_process_.at(name);
  } else if (resolution.found && !found && is_other_library(real_of(*own), resolution.found)) {
    // Bundle both, and the formats will give each a name of its own. That is not possible for a library of
    // ROCm's or an included one, which has to keep its name.
    if (may_be_renamed(package_[*own]) && !is_included(name)) return std::nullopt;
    if (package_[wanted_by].area != Area::bundled && reported_.insert(name).second) {
      package_.payload().library_faults.emplace(
          name, Diagnostic{.message = fmt::format("{}: its files were built against two libraries named {}",
                                                  config_.name, name),
                           .notes = {package_[*own].source.string() + " is bundled",
                                     fmt::format("{} finds {}, which is not, since this name has to stay",
                                                 package_[wanted_by].path, resolution.found->path.string())},
                           .help = "build them all against one"});
    }
  } else if (resolution.found && !found) {
    note_if_built_against_another(real_of(*own), wanted_by, *resolution.found);
  }
  const FileId real = real_of(*own);
  const StagedFile& library = package_[real];
  visit(real, std::make_shared<LoadedFile>(LoadedFile{search_.location_of(library), library.elf, requester}));
  return Provider::of(*own);
}

bool Closure::is_other_library(FileId bundled, const Requester& found) {
  const StagedFile& file = package_[bundled];
  std::set<fs::path> compared;
  return file.area == Area::bundled && !file.source.empty() && differ(loaded_.at(bundled), found, compared);
}

// Whether two libraries differ. Even two identical files do if their needs resolve to different libraries, as
// when each finds another one beside itself.
bool Closure::differ(const Requester& one, const Requester& other, std::set<fs::path>& compared) {
  std::error_code in_wheel;
  if (fs::equivalent(one->path, other->path, in_wheel) || in_wheel || !compared.insert(one->path).second)
    return false;
  if (!same_bytes(Content::of_file(one->path), Content::of_file(other->path))) return true;
  return std::ranges::any_of(one->elf->needed, [&](const std::string& name) {
    const Requester first = search_.find(name, one).found;
    const Requester second = search_.find(name, other).found;
    return first && second && !is_platform_library(name) && differ(first, second, compared);
  });
}

// Notes a fault if a file's own search path leads to a different library than the package's copy of that
// name. Installing strips a library and changes its RPATH, so only the code is compared with the build tree's
// copy.
void Closure::note_if_built_against_another(FileId own, FileId wanted_by, const LoadedFile& found) {
  const StagedFile& library = package_[own];
  const Requester& user = loaded_.at(wanted_by);
  const std::vector<fs::path> folders = expand_search_path(user->elf->search_path(), *user);
  const auto holds_it = [&](const fs::path& folder) { return folder / found.path.filename() == found.path; };
  if (library.area == Area::bundled || std::ranges::none_of(folders, holds_it) || !fs::exists(found.path) ||
      !reported_.insert(found.path).second ||
      same_bytes(read_section(library.content, ".text", library.path),
                 read_section(Content::of_file(found.path), ".text", found.path)))
    return;
  package_.payload().library_faults.emplace(
      library.name(),
      Diagnostic{
          .message = fmt::format("{}: {} was linked to {}, and gets {}, which is another library",
                                 config_.name, package_[wanted_by].path, found.path.string(), library.path),
          .help = "link it to the package's own, or give each its own SONAME"});
}

// Looks for another package that has the library: a sibling, then a Python distribution, and under --runtime
// depend a conda package.
std::optional<Provider> Closure::from_provider(const std::string& name, const Resolution& resolution,
                                               FileId wanted_by) {
  if (is_included(name)) return std::nullopt;
  const LoadedFile* found = resolution.found.get();
  const bool depends = config_.runtime == RuntimeMode::depend;
  if (auto provider = providers_.sibling(name, *package_[wanted_by].elf)) return provider;
  // The ROCm tree that `components:` are cut from may itself be AMD's wheels. The new packages are meant to
  // replace those, so they must not depend on them.
  if (package_.payload().role != Role::application && found != nullptr && site_packages_of(found->path))
    return std::nullopt;
  if (auto provider = providers_.known_distribution(name)) return provider;
  if (auto provider = providers_.distribution(name, found)) return provider;
  // Never depend on a package for a platform library such as libatomic. It would be a conda package of the
  // compiler's, on which a wheel cannot depend.
  if (!depends || found == nullptr || is_platform_library(name)) return std::nullopt;
  if (is_rocm_library(name, context_.rules)) {
    if (auto provider = providers_.distribution(name, nullptr)) return provider;
  }
  return providers_.conda_package(*found);
}

// A library is bundled under its SONAME, so that the loader recognizes it when another package asks for the
// same library.
Provider Closure::bundle(const Requester& library, const Reason& reason) {
  const std::string& soname = library->elf->soname;
  const std::string name = fs::path(soname.empty() ? library->path : fs::path(soname)).filename();
  const fs::path source = fs::canonical(library->path);
  std::string path = folder_for(source, *library->elf) + name;
  // Further libraries of that name go to lib/2, lib/3 and so on.
  for (int number = 2; const std::optional<FileId> taken = package_.at_path(Area::bundled, path); ++number) {
    if (!may_be_renamed(package_[*taken]) || !is_other_library(*taken, library)) return Provider::of(*taken);
    path = fmt::format("lib/{}/{}", number, name);
  }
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
