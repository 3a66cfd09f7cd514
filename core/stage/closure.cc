#include "core/stage/closure.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/rocm/libraries.h"
#include "formats/manylinux.h"

namespace rockpack {

namespace {

using Kind = Provider::Kind;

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
      config_(package.payload.package),
      context_(context),
      search_(package, context.tree, context.rules),
      providers_(package, std::move(siblings), context.distributions, context.conda),
      inputs_(inputs_in_load_order()) {}

void Closure::complete() {
  find_distributions();
  for (const size_t index : inputs_) {
    visit(index, nullptr);
    link_visited();
  }
  add_includes();
  // A library that is only opened at run time can be declared in no other way.
  for (const std::string& pattern : config_.exclude) {
    const auto fits = [&](const Link& link) { return matches_glob(pattern, fs::path(link.name).filename()); };
    const auto links_to_it = [&](const Entry& entry) { return std::ranges::any_of(entry.links, fits); };
    if (std::ranges::none_of(package_.payload.entries, links_to_it))
      package_.add_external({pattern, "excluded"});
  }
}

// Files that nothing else needs come first, so that the others inherit their RPATHs.
std::vector<size_t> Closure::inputs_in_load_order() const {
  std::vector<size_t> inputs;
  std::set<std::string> needed;
  for (size_t index = 0; index < package_.size(); ++index) {
    const std::shared_ptr<const ElfInfo>& elf = package_[index].elf;
    if (!elf || !elf->is_dynamic()) continue;
    inputs.push_back(index);
    needed.insert(elf->needed.begin(), elf->needed.end());
  }
  std::ranges::stable_partition(inputs, [&](size_t index) {
    return !needed.contains(file_name_of(package_[index])) && !needed.contains(package_[index].elf->soname);
  });
  return inputs;
}

// Before anything is bundled, since a distribution that supplies one library may supply others too.
void Closure::find_distributions() {
  std::set<std::string> seen;
  for (const size_t index : inputs_) {
    const Entry& entry = package_[index];
    const auto requester = std::make_shared<LoadedFile>(LoadedFile{search_.location_of(entry), entry.elf});
    for (const std::string& name : entry.elf->needed) {
      if (!seen.insert(name).second || package_.libraries().contains(name) || is_platform_library(name) ||
          is_rocm_library(name, context_.rules) || matches_any_glob(config_.exclude, name) ||
          providers_.sibling(name, *entry.elf))
        continue;
      providers_.distribution(name, search_.find(name, requester).found.get());
    }
  }
}

void Closure::visit(size_t index, Requester loaded) {
  if (loaded_.contains(index)) return;
  const Entry& entry = package_[index];
  loaded_[index] = loaded ? std::move(loaded)
                          : std::make_shared<LoadedFile>(LoadedFile{search_.location_of(entry), entry.elf});
  unlinked_.push_back(index);
}

void Closure::link_visited() {
  for (; !unlinked_.empty(); unlinked_.pop_front()) {
    const size_t index = unlinked_.front();
    const std::shared_ptr<const ElfInfo> elf = package_[index].elf;
    for (const std::string& name : elf->needed) link_needed(index, name);
    add_companions(index);
  }
}

Provider Closure::real_file(Provider provider) const {
  if (provider.kind != Kind::payload) return provider;
  return package_[provider.entry].resolves_to.value_or(provider);
}

void Closure::link_needed(size_t index, const std::string& name) {
  if (const std::optional<Provider> provider = provide(name, index, Reason::Kind::needed)) {
    package_[index].links.push_back({name, real_file(*provider)});
  } else {
    report_missing(name, index, Reason::Kind::needed);
  }
}

std::optional<Provider> Closure::provide(const std::string& name, size_t wanted_by, Reason::Kind reason) {
  const Requester requester = loaded_.at(wanted_by);
  const Resolution resolution =
      reason == Reason::Kind::needed ? search_.find(name, requester) : search_.find_near(name, requester);
  if (auto provider = own_library(name, resolution, wanted_by)) return provider;
  if (auto provider = left_out(name, resolution)) return provider;
  if (auto provider = supplied(name, resolution, wanted_by)) return provider;
  const bool must_depend = config_.runtime == RuntimeMode::depend &&
                           package_.payload.role == Role::application &&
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
                                             size_t wanted_by) {
  const Requester requester = loaded_.at(wanted_by);
  const std::optional<size_t> found =
      resolution.found ? search_.entry_at(resolution.found->path) : std::nullopt;
  std::optional<size_t> own;
  for (auto [each, end] = package_.libraries().equal_range(fs::path(name).filename()); each != end; ++each) {
    const size_t real = real_file({Kind::payload, each->second}).entry;
    const bool is_found = found && real == real_file({Kind::payload, *found}).entry;
    if (same_architecture(*package_[real].elf, *requester->elf) && (!own || is_found)) own = each->second;
  }
  if (!own) own = found;
  if (!own) return std::nullopt;

  const size_t real = real_file({Kind::payload, *own}).entry;
  const Entry& library = package_[real];
  const bool is_another_file =
      resolution.found && !found && library.area == Area::bundled && !library.source.empty();
  if (is_another_file && package_[wanted_by].area != Area::bundled && reported_.insert(name).second) {
    context_.diagnostics.warning(
        {.message =
             fmt::format("{}: its files were built against two libraries named {}", config_.name, name),
         .notes = {library.source.string() + " is bundled",
                   fmt::format("{} finds {}", package_[wanted_by].path, resolution.found->path.string())}});
  }
  visit(real, std::make_shared<LoadedFile>(LoadedFile{search_.location_of(library), library.elf, requester}));
  return Provider{Kind::payload, *own};
}

std::optional<Provider> Closure::left_out(const std::string& name, const Resolution& resolution) {
  const auto external = [&](const char* reason) {
    package_.add_external({name, reason, resolution.found ? resolution.found->path : fs::path()});
    return Provider{Kind::external};
  };
  bool is_excluded = false;
  for (const std::string& pattern : config_.exclude) {
    if (!matches_glob(pattern, fs::path(name).filename())) continue;
    context_.used_excludes.insert(pattern);
    is_excluded = true;
  }
  if (is_platform_library(name) && (is_excluded || !is_included(name))) return Provider{Kind::platform};
  if (is_excluded) return external("excluded");
  if (is_included(name)) return std::nullopt;
  if (matches_any_glob(context_.rules.host_libraries, name)) return external("must match the host");
  if (config_.runtime == RuntimeMode::system && package_.payload.role == Role::application &&
      is_rocm_library(name, context_.rules))
    return external("system runtime");
  return std::nullopt;
}

std::optional<Provider> Closure::supplied(const std::string& name, const Resolution& resolution,
                                          size_t wanted_by) {
  if (is_included(name)) return std::nullopt;
  const LoadedFile* found = resolution.found.get();
  const bool depends = config_.runtime == RuntimeMode::depend;
  if (auto provider = providers_.sibling(name, *package_[wanted_by].elf)) return provider;
  if (auto provider = providers_.known_distribution(name)) return provider;
  if (auto provider = providers_.distribution(name, found)) return provider;
  if (!depends || found == nullptr) return std::nullopt;
  if (is_rocm_library(name, context_.rules)) {
    if (auto provider = providers_.distribution(name, nullptr)) return provider;
  }
  return providers_.conda_package(*found);
}

// Under its SONAME, so that the loader knows it when another package asks for the same library.
Provider Closure::bundle(const Requester& library, const Reason& reason) {
  const std::string& soname = library->elf->soname;
  const std::string name = fs::path(soname.empty() ? library->path : fs::path(soname)).filename();
  const std::string path = "lib/" + name;
  if (const std::optional<size_t> bundled = package_.at_path(Area::bundled, path))
    return {Kind::payload, *bundled};
  const fs::path source = fs::canonical(library->path);
  const size_t index = package_.add({.area = Area::bundled,
                                     .path = path,
                                     .content = Content::of_file(source),
                                     .executable = true,
                                     .keeps_name = is_included(name),
                                     .reason = reason,
                                     .source = source});
  package_.read_new_entries(context_.rules);
  visit(index, library);
  return {Kind::payload, index};
}

void Closure::report_missing(const std::string& name, size_t wanted_by, Reason::Kind reason) {
  if (!reported_.insert(name).second) return;
  const Resolution resolution = search_.find(name, loaded_.at(wanted_by));
  const bool is_rocm = is_rocm_library(name, context_.rules);
  const std::string wish =
      fmt::format("{} {} {}{}", package_[wanted_by].path, reason == Reason::Kind::needed ? "needs" : "opens",
                  name, reason == Reason::Kind::needed ? "" : " by name");
  Diagnostic missing{.message = wish + ", which was not found",
                     .notes = describe_search(resolution.searched)};
  if (is_rocm && config_.runtime == RuntimeMode::depend) {
    missing.message = wish + ", and no package that it could depend on holds that";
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
  for (size_t index = wanted_by; package_[index].reason.parent; index = *package_[index].reason.parent) {
    missing.notes.push_back(fmt::format("{} is there for {}", package_[index].path,
                                        package_[*package_[index].reason.parent].path));
  }
  context_.diagnostics.error(std::move(missing));
}

}  // namespace rockpack
