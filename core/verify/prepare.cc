// The passes that fill in a Workspace, which workspace.h declares. They install the archives, make the prefix
// a virtual environment, and symlink the requirements into it. That needs no root, container or pip.
#include <fmt/core.h>

#include "base/glob.h"
#include "base/lists.h"
#include "base/text.h"
#include "base/values.h"
#include "core/check/check.h"
#include "core/check/device_files.h"
#include "core/dist/dist.h"
#include "core/environment/dependencies.h"
#include "core/rocm/gpus.h"
#include "core/verify/probe_run.h"
#include "core/verify/workspace.h"
#include "formats/python_source.h"
#include "runtime/probe/protocol.h"

namespace rockpack {
namespace {

constexpr std::string_view import_watcher =
#include "embedded/watch_imports.py.inc"
    ;

// The path of site-packages has a version in it, so one has to be chosen even if no suitable Python is here.
PythonVersion version_to_install_for(const PythonAbi& wanted, Environment& environment) {
  const std::optional<Python> python = environment.pythons().find(wanted);
  if (python && wanted.accepts(python->version)) return python->version;
  return wanted.oldest().value_or(PythonVersion{.minor = 12});
}

// The Pythons to try the package with. A wheel's tags may accept a Python that its Requires-Python does not,
// and installers go by both. If Requires-Python refuses the first one that is found, the nearest version that
// it accepts is asked for.
PythonAbi pythons_for(const Package& package, Environment& environment) {
  const std::optional<Python> first = environment.pythons().find(package.python);
  if (!first || package.python.kind == PythonAbi::Kind::exact ||
      package.dependencies != DependencyKind::python)
    return package.python;
  std::vector<Specifier> limits;
  for (const PackageFile& file : package.files)
    if (matches_glob("*.dist-info/METADATA", file.archive_path) &&
        std::ranges::count(file.archive_path, '/') == 1)
      succeeds([&] {
        limits = parse_specifiers(MailHeaders(file.content.text()).first("Requires-Python").value_or(""));
      });
  // A limit such as >=3.11.4 is taken to be met by any 3.11.
  const auto is_accepted = [&](uint64_t minor) {
    return satisfies({.release = {3, minor, 0}}, limits) || satisfies({.release = {3, minor, 99}}, limits);
  };
  const int own = first->version.minor;
  for (int distance = 0; distance <= own; ++distance) {
    if (is_accepted(own + distance))
      return distance == 0 ? package.python : parse_python_abi(fmt::format(">=3.{}", own + distance));
    if (is_accepted(own - distance)) return parse_python_abi(fmt::format("3.{}", own - distance));
  }
  return package.python;
}

void choose_interpreter(Workspace& workspace) {
  const PythonAbi wanted = pythons_for(workspace.package(), workspace.context.environment);
  const fs::path& chosen = workspace.config().python;
  Interpreter& interpreter = workspace.interpreter;
  interpreter.python = workspace.context.environment.pythons().find(wanted);
  if (interpreter.python && wanted.accepts(interpreter.python->version)) return;
  const std::string name = wanted.oldest() ? "Python " + wanted.text : "Python";
  interpreter.why_not = interpreter.python ? fmt::format("it needs {}, and {} is {}", name, chosen.string(),
                                                         to_string(interpreter.python->version))
                                           : fmt::format("no {} is on PATH; name one with --python", name);
}

void make_virtual_environment(Workspace& workspace) {
  const fs::path& site_packages = workspace.interpreter.site_packages =
      workspace.prefix / workspace.python()->version.site_packages();
  if (const std::string& own = workspace.package().site_packages;
      !own.empty() && workspace.prefix / own != site_packages) {
    fs::create_directories(workspace.prefix / own);
    link_tree(workspace.prefix / own, site_packages);
  }
  fs::create_directories(site_packages);
  add_interpreter(*workspace.python(), workspace.prefix);
}

// Symlinks the requirements into the prefix. Both kinds are looked up whatever the package's format, since a
// Python distribution in a conda environment needs that environment's libraries. Distributions go first,
// because they are symlinked as whole folders, which takes far fewer symlinks.
void link_dependencies(Workspace& workspace) {
  const Subject& subject = workspace.described->subject;
  Environment& environment = workspace.context.environment;
  const std::vector<Requirement> requirements = subject.requirements();
  std::set<const InstalledPackage*> linked;
  for (const DependencyKind kind : {DependencyKind::python, DependencyKind::conda}) {
    for (const InstalledPackage* dependency :
         find_dependencies(requirements, subject.packages(), kind,
                           workspace.described->dependencies.search_path, environment)
             .found) {
      if (!linked.insert(dependency).second) continue;
      const std::optional<Version> version = try_parse_version(dependency->identity.version);
      for (const Requirement& wanted : requirements)
        if (version && !dependency->is_conda() && !satisfies(*version, wanted.specifiers) &&
            normalize_project_name(wanted.name) == normalize_project_name(dependency->identity.name))
          workspace.linked.unsuitable.push_back(fmt::format("{}{} in place of {}", wanted.name,
                                                            to_string(wanted.specifiers),
                                                            dependency->identity.version));
      workspace.linked.add(*dependency, workspace.prefix, workspace.interpreter.site_packages, environment);
      workspace.context.reporter.detail(fmt::format("{}: takes {} from {}", workspace.package().name,
                                                    dependency->identity.name, dependency->root.string()));
    }
  }
}

// Checks that the interpreter starts in an empty environment. If it does not, every import would fail through
// no fault of the package.
void try_interpreter(Workspace& workspace) {
  Interpreter& interpreter = workspace.interpreter;
  const Python& python = *workspace.python();
  interpreter.libraries = libraries_from_library_path(python);
  if (!interpreter.libraries.empty())
    workspace.system.library_path.push_back(interpreter.library_folder =
                                                workspace.scratch_path("python-libraries"));
  for (const fs::path& library : interpreter.libraries)
    link_tree(library, interpreter.library_folder / library.filename());

  const fs::path empty = workspace.scratch_path("empty-prefix");
  add_interpreter(python, empty);
  const ProgramResult result = run_program({.arguments = {empty / "bin/python", "-I", "-B", "-c", "pass"},
                                            .environment = workspace.clean_environment(),
                                            .timeout = std::chrono::minutes(2)},
                                           workspace.context.reporter);
  if (result.succeeded()) return;
  const std::vector<std::string> lines = split(result.errors, "\n");
  interpreter.is_faulty = true;
  interpreter.why_not = fmt::format("{} {} in an empty environment{}", python.executable.string(),
                                    describe_ending(result), lines.empty() ? "" : ": " + lines.back());
}

// A tool such as pytest names its own environment's Python in its #! line, and that Python does not have the
// installed package. So each tool gets a wrapper in the prefix, which runs it with the prefix's Python.
void add_tools_of_environment(Workspace& workspace) {
  if (workspace.python() == nullptr) return;
  const fs::path folder = workspace.python()->executable.parent_path();
  const fs::path settings = folder / "../pyvenv.cfg";
  std::vector<fs::path> tools =
      fs::exists(settings) ? children_matching(folder, "*") : std::vector<fs::path>();
  const bool has_base_tools =
      fs::exists(settings) && matches_glob("*include-system-site-packages = true*", read_file(settings));
  std::vector<std::string> names = {"pytest"};
  for (const TestConfig& test : workspace.config().verify.tests)
    if (!test.run.empty() && test.run[0].find('/') == std::string::npos) names.push_back(test.run[0]);
  for (const std::string& name : names)
    tools.push_back(has_base_tools && !fs::exists(folder / name)
                        ? workspace.python()->base_prefix / "bin" / name
                        : folder / name);
  for (const fs::path& tool : tools) {
    const fs::path ours = workspace.prefix / "bin" / tool.filename();
    const bool is_the_packages = fs::exists(ours) && fs::exists(tool) && !fs::equivalent(ours, tool);
    if (!fs::is_regular_file(tool) || is_the_packages || !is_python_script(Content::of_file(tool))) continue;
    write_file(ours,
               fmt::format("#!/bin/sh\nexec {} {} \"$@\"\n", shell_word(workspace.prefix / "bin/python"),
                           shell_word(tool)),
               0777);
  }
}

}  // namespace

void install_and_describe(Workspace& workspace, Archives& archives, ArtifactId id) {
  const Config& config = workspace.config();
  Environment& environment = workspace.context.environment;
  const Manifest& manifest = archives.manifest();
  const ArtifactRecord& artifact = manifest[id];
  const ArtifactRecord& record = subject_of(manifest, id);
  const std::shared_ptr<const Terms> terms =
      artifact.terms
          ? artifact.terms
          : std::make_shared<const Terms>(config.terms_for(config.package_for(record.file_name())));
  workspace.interpreter.version = version_to_install_for(record.python, environment);
  workspace.installed =
      install_artifact(archives, id, {workspace.prefix, workspace.interpreter.version}, terms->rules);
  workspace.system = find_system_libraries(record, workspace.installed, config);

  Subject subject{.package = &workspace.package(),
                  .terms = terms,
                  .role = record.role,
                  .externals = workspace.system.externals,
                  .providers = record.dependencies,
                  .rocm = config.rocm,
                  .archive_problems = workspace.package().problems};
  if (!needs_device_package(artifact.split_role)) subject.gpus = parse_gpu_specs(artifact.gpus, terms->rules);
  if (&artifact != &record) append(subject.providers, artifact.dependencies);
  for (const Installation& package : workspace.installed.packages)
    if (&package != subject.package) subject.siblings.push_back(&package);
  workspace.described = describe(std::move(subject), environment);
}

void make_runnable(Workspace& workspace) {
  require_no_colon(workspace.folder.path());
  fs::create_directories(workspace.folder.path() / "tmp");
  for (const Installation& package : workspace.installed.packages)
    for (const PackageFile& file : package.files)
      workspace.states_at_install[file.install_path] = state_of_file(workspace.prefix / file.install_path);
  workspace.coverage = installed_coverage(*workspace.described);
  choose_interpreter(workspace);
  workspace.context.reporter.detail(
      fmt::format("{}: installed in {}; {}", workspace.package().name, workspace.prefix.string(),
                  workspace.python() ? "its Python is " + workspace.python()->executable.string()
                                     : workspace.interpreter.why_not));
  if (workspace.python()) make_virtual_environment(workspace);
  link_dependencies(workspace);
  if (workspace.python()) try_interpreter(workspace);
  workspace.linked_from_system = find_linked_from_system(workspace);
  for (const char* name : {probe::preload_name, probe::registrations_name}) {
    fs::create_directories(workspace.preload(name).parent_path());
    fs::copy_file(part_of_probe(name), workspace.preload(name));
  }
}

void add_for_tests(Workspace& workspace, const Manifest& manifest, bool with_rest_of_dist) {
  add_tools_of_environment(workspace);
  if (const Python* python = workspace.python()) {
    // Python reads .pth files in the order of their names, so these folders come after the requirements'.
    write_file(workspace.interpreter.site_packages / "zz_rockpack_tests.py", import_watcher);
    write_file(workspace.interpreter.site_packages / "zz_rockpack_tests.pth",
               join({python->site_folders.begin(), python->site_folders.end()}, "\n") +
                   "\nimport zz_rockpack_tests\n");
  }
  if (!with_rest_of_dist || workspace.installed.rest_of_dist.empty()) return;
  // The rest of the dist is installed into a separate prefix. In ours, its files could be written through our
  // symlinks into the user's environment. Each prefix is then symlinked into the other.
  const fs::path others = workspace.scratch_path("prefix");
  fs::create_directory(others);
  for (const auto& [name, id] : workspace.installed.rest_of_dist)
    workspace.context.formats.named(manifest[id].format)
        .install(archive_path(manifest[id]), {others, workspace.interpreter.version});
  link_tree(workspace.prefix, others);
  link_tree(others, workspace.prefix);
}

}  // namespace rockpack
