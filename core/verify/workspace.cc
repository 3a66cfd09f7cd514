#include "core/verify/workspace.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "core/check/check.h"
#include "rpath/resolver.h"

namespace rockpack {
namespace {

const std::vector<std::string> kept_variables = split(
    "PATH HOME USER LOGNAME LANG LC_ALL LC_CTYPE TZ NO_COLOR XDG_RUNTIME_DIR *_VISIBLE_DEVICES "
    "GPU_DEVICE_ORDINAL HSA_OVERRIDE_GFX_VERSION HSA_XNACK HSA_ENABLE_SDMA AMD_LOG_LEVEL",
    " ");

// Some version has to name site-packages, even with no interpreter.
std::string version_to_install_for(const std::optional<Python>& python, const std::string& wanted) {
  if (python && python_suits(python->version, wanted)) return python->version;
  const size_t digits = wanted.find("3.");
  return digits == wanted.npos ? "3.12" : wanted.substr(digits);
}

}  // namespace

std::shared_ptr<const ElfInfo> own_elf() {
  static const auto elf =
      std::make_shared<const ElfInfo>(read_elf(Content::of_file("/proc/self/exe"), "rockpack"));
  return elf;
}

Workspace::Workspace(const ArtifactRecord& record, const std::vector<ArtifactRecord>& dist,
                     fs::path evidence_folder, const Config& config, const Formats& formats)
    : config_(config),
      formats_(formats),
      prefix_(folder_.path() / "prefix"),
      evidence_folder_(std::move(evidence_folder)),
      python_(find_python(record.python, config.python)),
      python_version_(version_to_install_for(python_, record.python)) {
  fs::create_directories(folder_.path() / "tmp");
  find_rest_of_dist(record, dist);
  install_with_siblings(record, dist);
  std::ranges::reverse(packages_);

  // An archive with no record tells only now which Python it wants.
  if (python() == nullptr && package().python != record.python)
    python_ = find_python(package().python, config.python);
  make_virtual_environment();
  borrow_dependencies(record);
  find_externals();
}

void Workspace::find_rest_of_dist(const ArtifactRecord& record, const std::vector<ArtifactRecord>& dist) {
  for (const ArtifactRecord& other : dist) {
    if (other.root != record.root || other.format != record.format ||
        !python_suits(python_version_, other.python) || !fs::exists(other.path()))
      continue;
    // A dist may hold several builds of a name.
    const ArtifactRecord*& chosen = rest_of_dist_[normalize_project_name(other.name)];
    if (chosen == nullptr || chosen->source_version != record.source_version) chosen = &other;
  }
}

Installation Workspace::install(const ArtifactRecord& record, const fs::path& prefix) const {
  fs::create_directories(prefix);
  return formats_.named(record.format).install(record.path(), {prefix, python_version_});
}

// Siblings are those that it links to. It may also just require a package of the dist.
void Workspace::install_with_siblings(const ArtifactRecord& record, const std::vector<ArtifactRecord>& dist) {
  std::vector<const ArtifactRecord*> wanted = siblings_of(record, dist);
  wanted.insert(wanted.begin(), &record);
  std::vector<std::string> required;
  for (const ArtifactRecord* each : wanted) {
    const auto has_its_name = [&](const Installation& other) {
      return normalize_project_name(other.name) == normalize_project_name(each->name);
    };
    rest_of_dist_.erase(normalize_project_name(each->name));
    if (std::ranges::any_of(packages_, has_its_name)) continue;
    Installation& installed = packages_.emplace_back(install(*each, prefix_));
    read_native_facts(installed, config_.rules);
    externals_.insert(externals_.end(), each->externals.begin(), each->externals.end());
    required.insert(required.end(), installed.required_names.begin(), installed.required_names.end());
  }
  for (const std::string& name : required)
    if (const auto other = rest_of_dist_.find(normalize_project_name(name)); other != rest_of_dist_.end())
      install_with_siblings(*other->second, dist);
}

const Python* Workspace::python() const {
  return python_ && python_suits(python_->version, package().python) ? &*python_ : nullptr;
}

std::string Workspace::why_no_python() const {
  const std::string& wanted = package().python;
  const std::string name = wanted.empty() || wanted == "any" ? "Python" : "Python " + wanted;
  if (config_.python.empty()) return fmt::format("no {} is on PATH; name one with --python", name);
  return fmt::format("it needs {}, and {} is {}", name, config_.python.string(), python_->version);
}

void Workspace::make_virtual_environment() {
  if (python() == nullptr) return;
  site_packages_ = prefix_ / "lib" / ("python" + python_->version) / "site-packages";
  if (!package().site_packages.empty() && prefix_ / package().site_packages != site_packages_) {
    fs::create_directories(prefix_ / package().site_packages);
    link_tree(prefix_ / package().site_packages, site_packages_);
  }
  fs::create_directories(site_packages_);
  const fs::path interpreter = fs::canonical(python_->executable);
  write_file(prefix_ / "pyvenv.cfg", fmt::format("home = {}\ninclude-system-site-packages = false\n",
                                                 interpreter.parent_path().string()));
  for (const std::string& suffix : {std::string(), std::string("3"), python_->version})
    link_tree(interpreter, prefix_ / "bin" / ("python" + suffix));
}

void Workspace::borrow_dependencies(const ArtifactRecord& record) {
  std::set<std::string> installed;
  for (const Installation& each : packages_) installed.insert(normalize_project_name(each.name));
  std::vector<std::string> required;
  for (const Installation& each : packages_)
    for (const std::string& name : each.required_names)
      if (!installed.contains(normalize_project_name(name))) add_once(required, name);
  for (const Dependency& dependency : record.dependencies)
    if (dependency.kind != Provider::Kind::sibling) add_once(required, dependency.name);

  for (const fs::path& folder : {config_.rocm, python_ ? python_->base_prefix : fs::path(),
                                 fs::path(environment_variable("CONDA_PREFIX"))})
    if (!folder.empty() && fs::is_directory(folder / "conda-meta"))
      add_once(conda_environments_, fs::canonical(folder));

  // Whole folders first, since that takes far fewer links. What is there already stays.
  if (python() != nullptr) borrow_distributions(*python_, required, installed, site_packages_, borrowed_);
  const std::set<std::string> distributions = borrowed_.names;
  for (const fs::path& environment : conda_environments_) {
    std::set<std::string> taken = installed;
    for (const std::string& name : borrowed_.names)
      if (!distributions.contains(name)) taken.insert(name);
    borrow_conda_packages(environment, required, taken, prefix_, borrowed_);
  }
  for (const std::string& name : required) {
    const bool describes_host = name.starts_with("__") || name == "python" || name == "python_abi";
    if (!describes_host && !borrowed_.names.contains(normalize_project_name(name))) missing_.push_back(name);
  }
}

bool Workspace::is_external(const std::string& library) const {
  return std::ranges::any_of(externals_,
                             [&](const External& external) { return matches_glob(external.name, library); });
}

void Workspace::find_externals() {
  std::vector<std::string> excluded = config_.defaults.exclude;
  for (const PackageConfig& configured : config_.packages)
    if (normalize_project_name(configured.name) == normalize_project_name(package().name))
      excluded.insert(excluded.end(), configured.exclude.begin(), configured.exclude.end());
  // A glob stays, for what is only opened at run time. What is needed outright is also looked for.
  for (const std::string& glob : excluded) externals_.push_back({glob, "excluded"});
  for (const PackageFile& file : package().files)
    for (const std::string& name : file.elf ? file.elf->needed : std::vector<std::string>{})
      if (is_external(name) && std::ranges::count(externals_, name, &External::name) == 0)
        externals_.push_back({name, "excluded"});

  Resolver system({});
  const auto anyone =
      std::make_shared<const LoadedFile>(LoadedFile{.path = "/proc/self/exe", .elf = own_elf()});
  for (External& external : externals_) {
    std::vector<fs::path> folders;
    if (!config_.rocm.empty()) folders.push_back(config_.rocm / "lib");
    if (!external.found_at.empty()) folders.push_back(external.found_at.parent_path());
    for (const std::string& folder : split(environment_variable("LD_LIBRARY_PATH"), ":"))
      folders.push_back(fs::absolute(folder));
    if (const std::string rocm = environment_variable("ROCM_PATH"); !rocm.empty())
      folders.push_back(fs::absolute(rocm) / "lib");

    const auto by_default = system.resolve(external.name, anyone).found;
    const auto folder =
        std::ranges::find_if(folders, [&](const fs::path& each) { return fs::exists(each / external.name); });
    external.found_at = by_default ? by_default->path : fs::path();
    if (folder == folders.end() || (by_default && fs::equivalent(by_default->path, *folder / external.name)))
      continue;
    external.found_at = *folder / external.name;
    add_once(library_path_, *folder);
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
  // Otherwise it would be written through our links, into the user's environment.
  environment["PYTHONDONTWRITEBYTECODE"] = "1";
  if (!library_path_.empty())
    environment["LD_LIBRARY_PATH"] = join({library_path_.begin(), library_path_.end()}, ":");
  return environment;
}

std::vector<std::string> Workspace::launched(const std::vector<std::string>& command) const {
  std::vector<std::string> words = config_.verify.launcher;
  if (!words.empty()) {
    std::optional<fs::path> program = find_program(words[0]);
    if (!program && !config_.file.empty()) program = find_program(config_.file.parent_path() / words[0]);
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
  if (evidence_folder_.empty()) return "";
  const fs::path kept = fs::path("logs") /
                        (percent_encode(package().name) + "-" + folder_.path().filename().string()) /
                        log.filename();
  OutputFile copy(evidence_folder_ / kept);
  copy.append(Content::of_file(log));
  copy.commit();
  return kept;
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
    // Apart, or their files could go through our links into the user's environment. Each side then sees the
    // other.
    const fs::path others = scratch_path("prefix");
    for (const auto& [name, record] : rest_of_dist_) install(*record, others);
    link_tree(prefix_, others);
    link_tree(others, prefix_);
  }
}

}  // namespace rockpack
