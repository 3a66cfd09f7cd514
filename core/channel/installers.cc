#include "core/channel/installers.h"

#include <fmt/core.h>

#include "base/file.h"
#include "base/lists.h"
#include "base/process.h"
#include "base/text.h"
#include "core/environment/installed_package.h"

namespace rockpack {
namespace {

using Words = std::vector<std::string>;

bool is_new(const fs::path& prefix) { return !fs::exists(prefix) || fs::is_empty(prefix); }

std::string require_program(const std::string& name) {
  if (const std::optional<fs::path> path = find_program(name)) return *path;
  throw Error(Diagnostic{.message = name + " is not on PATH",
                         .help = "install it, choose another with --installer, or unpack with --into"});
}

void run(Words command, const Words& more, Reporter& reporter, const Variables& extra = {}) {
  append(command, more);
  Variables environment = extra;
  environment.merge(current_environment());
  const ProgramResult result = run_program({.arguments = command, .environment = environment}, reporter);
  if (result.succeeded()) return;
  throw Error(Diagnostic{.message = fmt::format("{} {}", command[0], describe_ending(result)),
                         .notes = split(result.output + result.errors, "\n")});
}

Words wheel_installer(const TargetEnvironment& environment, const std::string& base_python) {
  const std::string python = environment.prefix / "bin/python";
  if (environment.installer == "uv" || (environment.installer.empty() && find_program("uv")))
    return {require_program("uv"), "pip", "install", "--quiet", "--python", python};
  if (fs::exists(environment.prefix / "bin/pip")) return {python, "-I", "-m", "pip", "install", "--quiet"};
  // An environment with no pip uses that of the Python that it was made from.
  return {fs::canonical(base_python), "-m", "pip", "--python", python, "install", "--quiet"};
}

Words installed_names(const std::vector<DownloadedPackage>& packages, const fs::path& prefix) {
  Words names;
  for (const InstalledPackage& installed : list_conda_packages(prefix)) {
    for (const DownloadedPackage& package : packages)
      if (package.record.name == installed.identity.name) names.push_back(package.record.name);
  }
  return names;
}

}  // namespace

std::vector<DependencyKind> TargetEnvironment::kinds() const {
  if (!is_new(prefix) && !is_conda_prefix(prefix) && !fs::exists(prefix / "bin/python")) {
    throw Error(Diagnostic{.message = prefix.string() + " is neither a Python nor a conda environment",
                           .help = "name a new folder with --env, or a source checkout with --into"},
                ExitCode::usage);
  }
  std::vector kinds{DependencyKind::python};
  if (is_conda_prefix(prefix)) kinds.insert(kinds.begin(), DependencyKind::conda);
  if (is_new(prefix)) kinds.push_back(DependencyKind::conda);
  if (!installer.empty())
    std::erase(kinds, installer == "micromamba" ? DependencyKind::python : DependencyKind::conda);
  if (kinds.empty())
    throw Error(prefix.string() + " is no conda environment, so micromamba cannot install there",
                ExitCode::usage);
  return kinds;
}

fs::path TargetEnvironment::python() const {
  if (!is_new(prefix)) return fs::exists(prefix / "bin/python") ? prefix / "bin/python" : fs::path();
  return base_python.empty() ? find_program("python3").value_or("") : base_python;
}

void install_wheels(const std::vector<DownloadedPackage>& packages, const Words& requirements,
                    const TargetEnvironment& environment, Reporter& reporter) {
  const std::string python = environment.python();
  if (python.empty())
    throw Error(
        Diagnostic{.message = "there is no Python to install wheels for", .help = "name one with --python"});
  Words install = wheel_installer(environment, python);
  if (is_new(environment.prefix))
    run({python, "-I", "-m", "venv", "--without-pip"}, {environment.prefix}, reporter);
  if (!requirements.empty()) run(install, requirements, reporter);
  // The build for another GPU has the same name and version, and may be installed or cached already.
  install.insert(install.end(), {"--no-deps", "--no-index", "--no-cache-dir", "--force-reinstall"});
  // A wheel that is installed by its path shows that path in `pip freeze`. So the wheels are named by version
  // instead, and their digests make sure that these very files are taken.
  std::string pins;
  for (const auto& [record, archive] : packages) {
    pins += fmt::format("{}=={} --hash=sha256:{}\n", record.name, record.version, record.archive.sha256);
    install.insert(install.end(), {"--find-links", archive.parent_path()});
  }
  const TemporaryFolder folder;
  write_file(folder.path() / "requirements.txt", pins);
  run(install, {"--require-hashes", "-r", folder.path() / "requirements.txt"}, reporter);
}

void install_conda(const std::vector<DownloadedPackage>& packages, const Words& requirements,
                   const TargetEnvironment& environment, Reporter& reporter) {
  const fs::path& prefix = environment.prefix;
  const std::string micromamba = require_program("micromamba");
  const auto command = [&](const char* verb) {
    return Words{micromamba, verb, "--yes", "--quiet", "--prefix", prefix};
  };
  const auto add = [&] { return command(is_conda_prefix(prefix) ? "install" : "create"); };
  if (fs::exists(prefix) && fs::is_empty(prefix)) make_conda_prefix(prefix);
  if (!requirements.empty()) run(add(), requirements, reporter);

  for (const DownloadedPackage& package : packages) {
    if (package.record.python.kind == PythonAbi::Kind::none || fs::exists(prefix / "bin/python")) continue;
    throw Error(Diagnostic{.message = fmt::format("{} needs Python, and {} has none", package.record.name,
                                                  prefix.string()),
                           .help = "add --with-deps, or name an environment that has Python"},
                ExitCode::usage);
  }

  // micromamba would trust a cached package of the same name, so it gets an empty cache. It would also put
  // the files over an installed version's, so that is removed first.
  const TemporaryFolder cache;
  const Variables own_cache{{"CONDA_PKGS_DIRS", cache.path()}};
  Words older = installed_names(packages, prefix);
  if (!older.empty()) {
    older.emplace_back("--force");
    run(command("remove"), older, reporter, own_cache);
  }
  Words files;
  for (const DownloadedPackage& package : packages) files.push_back(package.archive);
  run(add(), files, reporter, own_cache);
}

}  // namespace rockpack
