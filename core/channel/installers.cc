#include "core/channel/installers.h"

#include <fmt/core.h>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

namespace rockpack {
namespace {

using Words = std::vector<std::string>;

bool is_conda_prefix(const fs::path& prefix) { return fs::exists(prefix / "conda-meta"); }
bool is_new(const fs::path& prefix) { return !fs::exists(prefix) || fs::is_empty(prefix); }

std::string require_program(const std::string& name) {
  if (const std::optional<fs::path> path = find_program(name)) return *path;
  throw Error(Diagnostic{.message = name + " is not on PATH",
                         .help = "install it, choose another with --installer, or unpack with --into"});
}

void run(Words command, const Words& more, const Variables& extra = {}) {
  command.insert(command.end(), more.begin(), more.end());
  Variables environment = extra;
  environment.merge(current_environment());
  const ProgramResult result = run_program({.arguments = command, .environment = environment});
  if (result.succeeded()) return;
  throw Error(Diagnostic{.message = fmt::format("{} {}", command[0], describe_ending(result)),
                         .notes = split(result.output + result.errors, "\n")});
}

Words wheel_installer(const TargetEnvironment& environment, const std::string& base_python) {
  const std::string python = environment.prefix / "bin/python";
  if (environment.installer == "uv" || (environment.installer.empty() && find_program("uv")))
    return {require_program("uv"), "pip", "install", "--quiet", "--python", python};
  if (fs::exists(environment.prefix / "bin/pip")) return {python, "-I", "-m", "pip", "install", "--quiet"};
  // An environment with no pip borrows that of the Python that it was made from.
  return {fs::canonical(base_python), "-m", "pip", "--python", python, "install", "--quiet"};
}

void install_wheels(const Words& files, const Words& requirements, const TargetEnvironment& environment) {
  const std::string python = environment.python();
  if (python.empty())
    throw Error(
        Diagnostic{.message = "there is no Python to install wheels for", .help = "name one with --python"});
  Words install = wheel_installer(environment, python);
  if (is_new(environment.prefix)) run({python, "-I", "-m", "venv", "--without-pip"}, {environment.prefix});
  if (!requirements.empty()) run(install, requirements);
  // The build for another GPU has the same name and version.
  install.insert(install.end(), {"--no-deps", "--no-index", "--no-cache-dir", "--force-reinstall"});
  run(install, files);
}

// conda-meta has <name>-<version>-<build>.json for each package.
Words installed_names(const std::vector<DownloadedPackage>& packages, const fs::path& prefix) {
  Words names;
  for (const fs::path& file : fs::directory_iterator(prefix / "conda-meta")) {
    const std::string stem = file.stem();
    const std::string name = stem.substr(0, stem.rfind('-', stem.rfind('-') - 1));
    for (const DownloadedPackage& package : packages) {
      if (file.extension() == ".json" && package.record.name == name) names.push_back(name);
    }
  }
  return names;
}

void install_conda(const std::vector<DownloadedPackage>& packages, const Words& files,
                   const Words& requirements, const fs::path& prefix) {
  const std::string micromamba = require_program("micromamba");
  const auto command = [&](const char* verb) {
    return Words{micromamba, verb, "--yes", "--quiet", "--prefix", prefix};
  };
  const auto add = [&] { return command(is_conda_prefix(prefix) ? "install" : "create"); };
  if (fs::exists(prefix) && fs::is_empty(prefix)) fs::create_directory(prefix / "conda-meta");
  if (!requirements.empty()) run(add(), requirements);

  for (const DownloadedPackage& package : packages) {
    if (package.record.python.empty() || fs::exists(prefix / "bin/python")) continue;
    throw Error(Diagnostic{.message = fmt::format("{} needs Python, and {} has none", package.record.name,
                                                  prefix.string()),
                           .help = "add --with-deps, or name an environment that has Python"},
                ExitCode::usage);
  }

  // micromamba would trust a cached package of the same name, and puts files over an older version's.
  const TemporaryFolder cache;
  const Variables own_cache{{"CONDA_PKGS_DIRS", cache.path()}};
  Words older = is_conda_prefix(prefix) ? installed_names(packages, prefix) : Words{};
  if (!older.empty()) {
    older.emplace_back("--force");
    run(command("remove"), older, own_cache);
  }
  run(add(), files, own_cache);
}

}  // namespace

std::vector<std::string> TargetEnvironment::formats() const {
  if (!is_new(prefix) && !is_conda_prefix(prefix) && !fs::exists(prefix / "bin/python")) {
    throw Error(Diagnostic{.message = prefix.string() + " is neither a Python nor a conda environment",
                           .help = "name a new folder with --env, or a source checkout with --into"},
                ExitCode::usage);
  }
  Words formats = is_conda_prefix(prefix) ? Words{"conda", "wheel"} : Words{"wheel"};
  if (is_new(prefix)) formats.emplace_back("conda");
  if (!installer.empty()) std::erase(formats, installer == "micromamba" ? "wheel" : "conda");
  if (formats.empty())
    throw Error(prefix.string() + " is no conda environment, so micromamba cannot install there",
                ExitCode::usage);
  return formats;
}

fs::path TargetEnvironment::python() const {
  if (!is_new(prefix)) return fs::exists(prefix / "bin/python") ? prefix / "bin/python" : fs::path();
  return base_python.empty() ? find_program("python3").value_or("") : base_python;
}

void install_packages(const std::vector<DownloadedPackage>& packages,
                      const std::vector<std::string>& requirements, const TargetEnvironment& environment) {
  Words files;
  for (const DownloadedPackage& package : packages) files.push_back(package.archive);
  if (packages.front().record.format == "conda") {
    install_conda(packages, files, requirements, environment.prefix);
  } else {
    install_wheels(files, requirements, environment);
  }
}

}  // namespace rockpack
