#include "core/verify/workspace.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "core/environment/dependencies.h"
#include "core/rocm/gpus.h"
#include "core/rocm/native_facts.h"
#include "core/rocm/splitting.h"
#include "core/verify/virtual_environment.h"
#include "rpath/resolver.h"

namespace rockpack {
namespace {

const std::vector<std::string> kept_variables = split(
    "PATH HOME USER LOGNAME LANG LC_ALL LC_CTYPE TZ NO_COLOR XDG_RUNTIME_DIR *_VISIBLE_DEVICES "
    "GPU_DEVICE_ORDINAL HSA_OVERRIDE_GFX_VERSION HSA_XNACK HSA_ENABLE_SDMA HSA_ENABLE_DXG_DETECTION "
    "AMD_LOG_LEVEL",
    " ");

// Some version has to name site-packages, even with no interpreter.
PythonVersion version_to_install_for(const std::optional<Python>& python, const PythonAbi& wanted) {
  if (python && wanted.accepts(python->version)) return python->version;
  return wanted.oldest().value_or(PythonVersion{.minor = 12});
}

const ArtifactRecord& subject_of(const Manifest& manifest, ArtifactId id) {
  return manifest[manifest[id].is_device_package() ? manifest.host_of(id).value_or(id) : id];
}

// A package that names no GPU may be tried on any.
bool may_run_with(const ArtifactRecord& device, const ArtifactRecord& record, const Rules& rules) {
  return record.gpus.empty() || std::ranges::any_of(record.gpus, [&](const std::string& spec) {
           return std::ranges::any_of(
               device.gpus, [&](const std::string& target) { return names_gpu(spec, target, rules); });
         });
}

bool has_rpath_to(const fs::path& folder, const std::vector<Installation>& packages) {
  for (const Installation& package : packages) {
    for (const PackageFile& file : package.files) {
      if (!file.elf) continue;
      for (const std::string& each : split(file.elf->search_path(), ":"))
        if (std::error_code absent; fs::equivalent(each, folder, absent)) return true;
    }
  }
  return false;
}

}  // namespace

Workspace::Workspace(const Manifest& manifest, ArtifactId id, EvidenceFolder evidence,
                     const VerifyContext& context)
    : manifest_(manifest),
      context_(context),
      evidence_(std::move(evidence)),
      prefix_(folder_.path() / "prefix"),
      python_(context.environment.pythons().find(subject_of(manifest, id).python)),
      python_version_(version_to_install_for(python_, subject_of(manifest, id).python)) {
  const ArtifactRecord& record = subject_of(manifest, id);
  dependencies_ = record.dependencies;
  if (&record != &manifest[id]) append(dependencies_, manifest[id].dependencies);
  fs::create_directories(folder_.path() / "tmp");
  siblings_ = manifest.sibling_digests(id);
  find_rest_of_dist(manifest[id]);
  install_with_siblings(id);
  if (!manifest[id].needs_device_package()) {
    install_device_packages(manifest[id]);
    join_device_packages(record.name);
  }
  std::ranges::reverse(packages_);
  // An archive with no record tells only now which Python it wants.
  if (python() == nullptr && package().python != record.python)
    python_ = context.environment.pythons().find(package().python);
  context.reporter.detail(
      fmt::format("{}: installed in {}; {}", record.file, prefix_.string(),
                  python() ? "its Python is " + python_->executable.string() : why_no_python()));
  make_virtual_environment();
  link_dependencies(record);
  find_externals();
  try_python();
}

void Workspace::find_rest_of_dist(const ArtifactRecord& record) {
  for (const ArtifactId id : manifest_.ids()) {
    const ArtifactRecord& other = manifest_[id];
    if (other.root != record.root || other.format != record.format ||
        !other.python.accepts(python_version_) || !fs::exists(archive_path(other)) ||
        (!other.host.empty() && !may_run_with(other, record, config().rules)))
      continue;
    // A dist may hold several builds of a name.
    ArtifactId& chosen = rest_of_dist_.try_emplace(normalize_project_name(other.name), id).first->second;
    if (manifest_[chosen].source_version != record.source_version) chosen = id;
  }
}

Installation Workspace::install(const ArtifactRecord& record, const fs::path& prefix) const {
  fs::create_directories(prefix);
  return context_.formats.named(record.format).install(archive_path(record), {prefix, python_version_});
}

// Besides its siblings, it may require a package that another build put into the dist.
void Workspace::install_with_siblings(ArtifactId id) {
  std::vector<ArtifactId> wanted = manifest_.all_siblings(id);
  wanted.insert(wanted.begin(), id);
  std::vector<std::string> required;
  for (const ArtifactId next : wanted) {
    const ArtifactRecord* each = &manifest_[next];
    const auto has_its_name = [&](const Installation& other) {
      return normalize_project_name(other.name) == normalize_project_name(each->name);
    };
    rest_of_dist_.erase(normalize_project_name(each->name));
    if (std::ranges::any_of(packages_, has_its_name)) continue;
    if (!packages_.empty()) siblings_[each->file_name()] = each->archive.sha256;
    Installation& installed = packages_.emplace_back(install(*each, prefix_));
    installed_.push_back(next);
    read_native_facts(installed, config().rules);
    externals_.insert(externals_.end(), each->externals.begin(), each->externals.end());
    required.insert(required.end(), installed.required_names.begin(), installed.required_names.end());
  }
  for (const std::string& name : required)
    if (const auto other = rest_of_dist_.find(normalize_project_name(name)); other != rest_of_dist_.end())
      install_with_siblings(other->second);
}

// A host that it requires only by name comes without them.
void Workspace::install_device_packages(const ArtifactRecord& record) {
  for (size_t next = 0; next < installed_.size(); ++next) {
    for (const ArtifactId device : manifest_.device_packages_of(installed_[next])) {
      if (std::ranges::count(installed_, device) == 0 &&
          may_run_with(manifest_[device], record, config().rules) &&
          fs::exists(archive_path(manifest_[device])))
        install_with_siblings(device);
    }
  }
}

void Workspace::join_device_packages(const std::string& subject) {
  const auto named = [&](const std::string& name) {
    return std::ranges::find(installed_, name, [&](ArtifactId id) { return manifest_[id].name; }) -
           installed_.begin();
  };
  Installation& first = packages_.at(named(subject));
  for (size_t i = 0; i < installed_.size(); ++i) {
    const ArtifactRecord& record = manifest_[installed_[i]];
    if (record.host.empty()) continue;
    append(first.problems, packages_[i].problems);
    if (const auto problem = join_device_package(packages_.at(named(record.host)), packages_[i]))
      first.problems.push_back(*problem);
  }
  if (&first != &packages_.front()) std::swap(first, packages_.front());
}

const Python* Workspace::python() const {
  return python_ && python_fault_.empty() && package().python.accepts(python_->version) ? &*python_ : nullptr;
}

std::string Workspace::why_no_python() const {
  if (!python_fault_.empty()) return python_fault_;
  const PythonAbi& wanted = package().python;
  const std::string name = wanted.oldest() ? "Python " + wanted.text : "Python";
  if (config().python.empty()) return fmt::format("no {} is on PATH; name one with --python", name);
  return fmt::format("it needs {}, and {} is {}", name, config().python.string(),
                     to_string(python_->version));
}

void Workspace::make_virtual_environment() {
  if (python() == nullptr) return;
  site_packages_ = prefix_ / python_->version.site_packages();
  if (!package().site_packages.empty() && prefix_ / package().site_packages != site_packages_) {
    fs::create_directories(prefix_ / package().site_packages);
    link_tree(prefix_ / package().site_packages, site_packages_);
  }
  fs::create_directories(site_packages_);
  add_interpreter(*python_, prefix_);
}

void Workspace::try_python() {
  if (python() == nullptr) return;
  python_libraries_ = libraries_from_library_path(*python_);
  if (!python_libraries_.empty())
    library_path_.push_back(python_library_folder_ = scratch_path("python-libraries"));
  for (const fs::path& library : python_libraries_)
    link_tree(library, python_library_folder_ / library.filename());

  const fs::path empty = scratch_path("empty-prefix");
  add_interpreter(*python_, empty);
  const ProgramResult result = run_program({.arguments = {empty / "bin/python", "-I", "-B", "-c", "pass"},
                                            .environment = clean_environment(),
                                            .timeout = std::chrono::minutes(2)},
                                           context_.reporter);
  if (result.succeeded()) return;
  const std::vector<std::string> lines = split(result.errors, "\n");
  python_fault_ = fmt::format("{} {} in an empty environment{}", python_->executable.string(),
                              describe_ending(result), lines.empty() ? "" : ": " + lines.back());
}

void Workspace::link_dependencies(const ArtifactRecord& record) {
  std::vector<const Package*> installed;
  for (const Installation& each : packages_) installed.push_back(&each);
  std::vector<Requirement> required = direct_requirements(installed);
  for (const Dependency& dependency : dependencies_)
    if (dependency.kind != Dependency::Kind::sibling) required.push_back({.name = dependency.name});

  if (python() != nullptr)
    search_path_ = {.site_packages = python_->import_folders, .python = python_->version};
  for (const fs::path& folder : {config().rocm, python_ ? python_->base_prefix : fs::path(),
                                 fs::path(environment_variable("CONDA_PREFIX"))})
    if (is_conda_prefix(folder)) add_once(search_path_.conda_prefixes, fs::canonical(folder));

  // Whatever the format, a distribution in a conda environment needs that environment's libraries.
  // Distributions go first, since whole folders take far fewer symlinks.
  std::vector<std::string> absent;
  for (const DependencyKind kind : {DependencyKind::python, DependencyKind::conda}) {
    const InstalledDependencies dependencies =
        find_dependencies(required, installed, kind, search_path_, context_.environment);
    append(absent, dependencies.absent);
    for (const InstalledPackage* dependency : dependencies.found) {
      linked_.add(*dependency, prefix_, site_packages_, context_.environment);
      context_.reporter.detail(fmt::format("{}: takes {} from {}", record.file, dependency->identity.name,
                                           dependency->root.string()));
    }
  }
  for (const Requirement& requirement : required)
    if (std::ranges::count(absent, requirement.name) > 0 && !linked_.has(requirement.name))
      add_once(missing_, requirement.name);
}

void Workspace::find_externals() {
  std::vector<std::string> excluded = config().defaults.exclude;
  for (const PackageConfig& configured : config().packages)
    if (normalize_project_name(configured.name) == normalize_project_name(package().name))
      excluded.insert(excluded.end(), configured.exclude.begin(), configured.exclude.end());
  // The globs cover libraries that are opened by name. Those that are NEEDED are added by name, to be looked
  // for.
  for (const std::string& glob : excluded) externals_.push_back({glob, "excluded"});
  for (const PackageFile& file : package().files)
    for (const std::string& name : file.elf ? file.elf->needed : std::vector<std::string>{})
      if (is_external(name) && std::ranges::count(externals_, name, &External::name) == 0)
        externals_.push_back({name, "excluded"});

  // The static checks may read any copy. The probes get only what the user's loader would give them.
  Resolver system({});
  const auto anyone =
      std::make_shared<const LoadedFile>(LoadedFile{.path = "/proc/self/exe", .elf = own_elf()});
  std::vector<fs::path> users_folders;
  for (const std::string& folder : split(environment_variable("LD_LIBRARY_PATH"), ":;"))
    users_folders.push_back(fs::absolute(folder));
  for (External& external : externals_) {
    std::vector<fs::path> folders = users_folders;
    if (!external.found_at.empty()) folders.push_back(external.found_at.parent_path());
    if (!config().rocm.empty()) folders.push_back(config().rocm / "lib");
    if (const std::string rocm = environment_variable("ROCM_PATH"); !rocm.empty())
      folders.push_back(fs::absolute(rocm) / "lib");

    const auto by_default = system.resolve(external.name, anyone).found;
    const auto folder =
        std::ranges::find_if(folders, [&](const fs::path& each) { return fs::exists(each / external.name); });
    external.found_at = by_default ? by_default->path : fs::path();
    if (folder == folders.end() || (by_default && fs::equivalent(by_default->path, *folder / external.name)))
      continue;
    external.found_at = *folder / external.name;
    if (std::ranges::count(users_folders, *folder) > 0) {
      add_once(library_path_, *folder);
    } else if (!has_rpath_to(*folder, packages_)) {
      out_of_reach_.push_back(external);
    }
  }
}

Variables Workspace::clean_environment() const {
  Variables environment = current_environment();
  std::erase_if(environment,
                [](const auto& variable) { return !matches_any_glob(kept_variables, variable.first); });
  environment["PATH"] = (prefix_ / "bin").string() + ":" +
                        (environment.contains("PATH") ? environment["PATH"] : "/usr/bin:/bin");
  environment["TMPDIR"] = folder_.path() / "tmp";
  environment["ROCKPACK_PREFIX"] = prefix_;
  environment["PYTHONNOUSERSITE"] = "1";
  // Otherwise bytecode would be written through our symlinks, into the user's environment.
  environment["PYTHONDONTWRITEBYTECODE"] = "1";
  if (!library_path_.empty())
    environment["LD_LIBRARY_PATH"] = join({library_path_.begin(), library_path_.end()}, ":");
  return environment;
}

std::vector<std::string> Workspace::launched(const std::vector<std::string>& command) const {
  std::vector<std::string> words = config().verify.launcher;
  if (!words.empty()) {
    std::optional<fs::path> program = find_program(words[0]);
    if (!program && !config().file.empty()) program = find_program(config().file.parent_path() / words[0]);
    if (!program) throw Error(fmt::format("cannot find the launcher {}", words[0]), ExitCode::usage);
    words[0] = *program;
  }
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

fs::path Workspace::scratch_path(const std::string& name) {
  return folder_.path() / fmt::format("{}-{}", ++scratch_count_, name);
}

std::string Workspace::keep_log(const fs::path& log) const {
  // The workspace's name tells this run from others.
  const std::string run = percent_encode(package().name) + "-" + folder_.path().stem().string();
  return evidence_.add_log(log, run / log.filename());
}

std::string Workspace::without_prefix(const std::string& text) const {
  const std::string site = (prefix_ / package().site_packages / "").string();
  return replace_all(replace_all(text, site, ""), prefix_.string() + "/", "");
}

void Workspace::add_for_tests(bool with_rest_of_dist) {
  if (python() != nullptr)
    write_file(site_packages_ / "zz-rockpack-tests.pth",
               join({python_->site_folders.begin(), python_->site_folders.end()}, "\n"));
  if (with_rest_of_dist && !rest_of_dist_.empty()) {
    // They are installed apart, or their files could go through our symlinks into the user's environment.
    // Each side is then symlinked into the other.
    const fs::path others = scratch_path("prefix");
    for (const auto& [name, id] : rest_of_dist_) install(manifest_[id], others);
    link_tree(prefix_, others);
    link_tree(others, prefix_);
  }
}

}  // namespace rockpack
