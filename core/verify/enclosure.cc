#include "core/verify/enclosure.h"

#include <algorithm>

#include "base/glob.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/layout.h"
#include "core/rocm/libraries.h"
#include "core/stage/rocm_tree.h"
#include "core/verify/gpu_survey.h"
#include "rpath/resolver.h"
#include "runtime/probe/protocol.h"

namespace rockpack {
namespace {

const std::vector<fs::path> system_folders = {"/bin",  "/dev", "/etc",  "/lib", "/lib64", "/nix",
                                              "/proc", "/run", "/sbin", "/sys", "/usr",   "/var/lib"};
// tmpfile() and many programs write here, whatever TMPDIR says.
const std::vector<fs::path> scratch_folders = {"/tmp", "/var/tmp"};
const std::vector<fs::path> system_trees = {"/usr", "/usr/local"};
const std::vector<std::string> system_tree_parts = {"bin", "include", "lib*", "sbin", "share"};
const std::vector<std::string> build_folder_names = {"build", "build[-_.]*", "_build", "_skbuild",
                                                     "cmake-build-*"};

void add_real(std::set<fs::path>& paths, const fs::path& path) {
  std::error_code absent;
  const fs::path real = fs::canonical(path, absent);
  if (!absent && real.has_relative_path()) paths.insert(real);
}

// Whether the path is /usr or /usr/local, or lies in one of their standard folders. These are never hidden as
// build folders, even if the package's files were taken from them.
bool is_systems(const fs::path& path) {
  std::error_code absent;
  const fs::path real = fs::weakly_canonical(path, absent);
  return std::ranges::any_of(system_trees, [&](const fs::path& tree) {
    const fs::path below = real.lexically_relative(tree);
    return real == tree || (!below.empty() && matches_any_glob(system_tree_parts, *below.begin()));
  });
}

fs::path project_folder(const Config& config) {
  return config.file.empty() ? fs::current_path() : fs::absolute(config.file).parent_path();
}

std::vector<fs::path> build_folders(const Config& config) {
  std::vector<fs::path> folders;
  for (const std::string& glob : build_folder_names)
    append(folders, children_matching(project_folder(config), glob));
  std::erase_if(folders, [](const fs::path& path) { return !fs::is_directory(path); });
  for (const PackageConfig& package : config.packages)
    for (const FileMapping& mapping : package.files) append(folders, expand_glob(mapping.source));
  std::erase_if(folders, is_systems);
  return folders;
}

// Finds the package's Python sources in the project's folder. They are hidden from a test, which would
// otherwise import them in place of the installed package. Tests that lie among them stay in reach.
void find_sources(const Workspace& workspace, std::vector<fs::path>& sources, std::vector<fs::path>& tests) {
  const std::vector<std::string> test_names = {"test", "tests", "conftest", "conftest.py", "test_*.py"};
  for (const std::string& module : workspace.described->facts.top_modules) {
    for (const char* parent : {".", "src", "python"}) {
      const fs::path path = project_folder(workspace.config()) / parent / replace_all(module, ".", "/");
      if (matches_any_glob(test_names, module)) continue;
      append(sources, {path, fs::path(path) += ".py"});
      std::error_code absent;
      for (const fs::path& each :
           fs::recursive_directory_iterator(path, fs::directory_options::skip_permission_denied, absent))
        if (matches_any_glob(test_names, each.filename())) tests.push_back(each);
    }
  }
}

// The symlinks near the top of a folder, which is where a project has those that lead to its test data.
std::vector<std::string> symlinks_in(const fs::path& folder) {
  constexpr int deepest = 2;
  std::vector<std::string> links;
  std::error_code barred;
  for (fs::recursive_directory_iterator each(folder, fs::directory_options::skip_permission_denied, barred),
       end;
       each != end; each.increment(barred)) {
    const std::string name = each->path().filename();
    if (each.depth() == deepest || name.starts_with('.') || matches_any_glob(build_folder_names, name))
      each.disable_recursion_pending();
    if (each->is_symlink(barred) && !matches_glob("lib*.so*", name)) links.push_back(each->path());
  }
  return links;
}

bool holds_rocm(const fs::path& tree) {
  for (const std::string& folder : rocm_layout().tree.library_folders)
    for (const std::string& marker : rocm_layout().tree.markers)
      if (!expand_glob(tree / folder / marker).empty()) return true;
  return false;
}

// The externals, and all that they need or open. The paths are those by which they are found.
std::vector<fs::path> libraries_left_to_system(const Workspace& workspace, const fs::path& hip) {
  std::vector<fs::path> files;
  if (!hip.empty() && !is_contained_path(hip.lexically_relative(workspace.prefix).string()) &&
      !workspace.linked.holds(hip))
    files.push_back(hip);
  for (const External& external : workspace.system.externals)
    if (fs::is_regular_file(external.found_at)) add_once(files, external.found_at);
  for (const fs::path& file : workspace.linked_from_system)
    if (is_rocm_library(file.filename(), workspace.rules()) && !workspace.linked.holds(fs::canonical(file)))
      add_once(files, file);

  Resolver resolver({.library_path = workspace.system.library_path});
  for (size_t next = 0; next < files.size(); ++next) {
    const fs::path path = files[next];
    if (!fs::is_regular_file(path) || !is_elf(Content::of_file(path))) continue;
    const auto file = read_loaded_file(path);
    for (const std::string& name : file->elf->needed)
      if (const auto found = resolver.resolve(name, file).found) add_once(files, found->path);
    const LibraryRule rule = rule_for_library(path.filename(), workspace.rules());
    for (const auto* globs : {&rule.opens, &rule.may_open})
      for (const std::string& glob : *globs)
        for (const fs::path& opened : children_matching(path.parent_path(), glob)) add_once(files, opened);
  }
  return files;
}

class ReachBuilder {
 public:
  ReachBuilder(const Workspace& workspace, const fs::path& hip, Level level)
      : workspace_(workspace), rules_(workspace.rules()) {
    for (const fs::path& folder : system_folders) allow(folder);
    for (const fs::path& folder : scratch_folders) add_real(reach_.scratch, folder);
    // These are hidden explicitly, since they may lie inside a system folder. A container's project is often
    // in /usr/src, and a build server's home in /var/lib.
    std::vector<fs::path> own = build_folders(workspace.config());
    append(own, {project_folder(workspace.config()), environment_variable("HOME"), workspace.config().rocm,
                 environment_variable("ROCM_PATH")});
    std::set<fs::path> real;
    for (const fs::path& path : own) add_real(real, path);
    for (const fs::path& path : real)
      if (!is_systems(path) && !reach_.scratch.contains(path)) hide(path);
    for (const std::string& word : workspace.config().verify.launcher) allow_if_file(word);
    allow(workspace.prefix.parent_path());
    allow(own_libexec());
    for (const fs::path& library : workspace.interpreter.libraries) allow(library);
    for (const fs::path& library : workspace.linked_from_system) allow(library);

    std::vector<fs::path> trees = system_trees;
    for (const fs::path& library : libraries_left_to_system(workspace, hip)) {
      allow(library);
      for (const std::string& pattern : rule_for_library(library.filename(), rules_).data)
        for (const fs::path& data : expand_glob(library.parent_path() / pattern)) allow(data);
      uses_system_hip_ |= is_hip_runtime(library.filename()) ||
                          library.filename().string().starts_with(rocm_layout().compiler.library);
      // The rules do not list everything that another project's library reads, so the whole prefix of an
      // external is allowed, apart from any ROCm in it.
      if (reach_.hides(fs::canonical(library.parent_path())))
        add_once(trees, prefix_of(library.parent_path()));
    }
    for (const fs::path& tree : trees) allow_without_rocm(tree);
    for (const fs::path& path : paths_of_launcher(workspace.config(), level)) {
      allow_if_file(path);
      allow_without_rocm(path);
    }
  }

  void allow(const fs::path& path) { add_real(reach_.allowed, path); }
  void hide(const fs::path& path) { add_real(reach_.hidden, path); }
  void allow_if_file(const fs::path& word) {
    if (std::error_code too_long; fs::is_regular_file(word, too_long)) allow(word);
  }

  void allow_without_rocm(const fs::path& root) {
    if (std::error_code barred; !fs::is_directory(root, barred) || !trees_.insert(fs::canonical(root)).second)
      return;
    allow(root);
    for (const fs::path& versioned : children_matching(root, "rocm*"))
      if (!uses_system_hip_ && holds_rocm(versioned)) hide(versioned);
    for (const std::string& folders : rocm_layout().tree.library_folders)
      for (const fs::path& folder : expand_glob(root / folders)) hide_libraries(folder);
    // A user who supplies HIP has its headers and bitcode too, so those stay in reach.
    if (uses_system_hip_) return;
    const RocmTree tree(root);
    for (const ComponentRule& component : rules_.components)
      for (const auto* patterns : {&component.files, &component.devel})
        for (const std::string& pattern : *patterns)
          for (const fs::path& path : tree.expand(pattern)) hide(path);
  }

  // Gives /opt/rocm for /opt/rocm/lib or /opt/rocm/bin. ~/bin stays as it is, since a home folder is no
  // install prefix.
  static fs::path prefix_of(const fs::path& folder) {
    const bool is_usual = matches_any_glob({"bin", "lib", "lib64"}, folder.filename());
    return is_usual && folder.parent_path() != environment_variable("HOME") &&
                   folder.parent_path().has_relative_path()
               ? folder.parent_path()
               : folder;
  }

  void allow_new_files(const fs::path& folder) {
    if (!is_systems(folder)) add_real(reach_.scratch, folder);
  }

  // Allows the requirements that are symlinked into the prefix. A conda package has a symlink for each file,
  // so only those that are not yet in reach get a rule.
  Reach finish() {
    for (const auto& [path, link] : workspace_.linked.links())
      if (reach_.hides(path)) reach_.allowed.insert(path);
    return std::move(reach_);
  }

 private:
  void hide_libraries(const fs::path& folder) {
    for (const fs::path& library : children_matching(folder, "lib*.so*")) {
      const LibraryRule rule = rule_for_library(library.filename(), rules_);
      if (!rule.rocm) continue;
      // A library that matches the glob of an external is allowed even if nothing links to it, since it may
      // be opened by name.
      const bool is_declared = workspace_.is_external(library.filename());
      const auto place = [&](const fs::path& path) { is_declared ? allow(path) : hide(path); };
      place(library);
      for (const std::string& pattern : rule.data)
        for (const fs::path& data : expand_glob(folder / pattern)) place(data);
    }
  }

  const Workspace& workspace_;
  const Rules& rules_;
  Reach reach_;
  std::set<fs::path> trees_;
  bool uses_system_hip_ = false;
};

// The length of the longest of `folders` that contains the path; 0 if none does.
size_t longest_length(fs::path path, const std::set<fs::path>& folders) {
  for (; path.has_relative_path(); path = path.parent_path())
    if (folders.contains(path)) return path.native().size();
  return 0;
}

}  // namespace

bool Reach::hides(const fs::path& real_path) const {
  const size_t length = longest_length(real_path, allowed);
  return !allowed.empty() && (length == 0 || longest_length(real_path, hidden) > length);
}

// An argument may be VAR=PATH, --flag=PATH or a list of paths, and a preloaded library may need the files
// beside it. A folder that contains the project, a build folder, the home folder or TMPDIR is not allowed. A
// container's command line often names those in order to mount them, but they are what has to be hidden.
std::set<fs::path> paths_of_launcher(const Config& config, Level level) {
  if (level == Level::dispatch || config.verify.launcher.empty()) return {};
  std::set<fs::path> paths;
  for (const std::string& word : config.verify.launcher) {
    add_real(paths, word);
    for (const std::string& part : split(word, "=:,")) {
      if (part.find('/') == std::string::npos) continue;
      add_real(paths, part);
      if (word.starts_with("LD_PRELOAD=")) add_real(paths, fs::path(part).parent_path());
    }
  }
  std::set<fs::path> own;
  for (const fs::path& path : build_folders(config)) add_real(own, path);
  for (const fs::path& path :
       {project_folder(config), fs::path(environment_variable("HOME")), fs::temp_directory_path()})
    add_real(own, path);
  std::erase_if(paths, [&](const fs::path& path) {
    return fs::is_directory(path) && (is_systems(path) || std::ranges::any_of(own, [&](const fs::path& each) {
                                        return longest_length(each, {path}) > 0;
                                      }));
  });
  return paths;
}

Reach reach_of_calls(const Workspace& workspace, const fs::path& hip, Level level) {
  return ReachBuilder(workspace, hip, level).finish();
}

Reach reach_of_user(const Workspace& workspace, Level level) {
  ReachBuilder reach(workspace, "", level);
  const Python* python = workspace.python();
  if (python == nullptr) return reach.finish();
  reach.allow_without_rocm(python->base_prefix);
  // A requirement that is installed in editable mode has its code where its .pth file says.
  const auto is_path_file = [](const auto& link) { return link.first.extension() == ".pth"; };
  if (std::ranges::any_of(workspace.linked.links(), is_path_file))
    for (const fs::path& modules : python->import_folders)
      if (std::ranges::count(python->site_folders, modules) == 0) reach.allow(modules);
  return reach.finish();
}

Reach reach_of_test(const Workspace& workspace, const TestConfig& test) {
  // The command may be the probe, repeating a library call under `rockpack run`. If the package needs no HIP,
  // that call used this machine's, so it has to be in reach.
  const bool has_probe = std::ranges::count(test.run, probe_path().filename().string()) > 0;
  ReachBuilder reach(workspace, has_probe ? find_runtime(workspace, false).runtime.subject : "", test.level);
  const fs::path folder = project_folder(workspace.config());
  reach.allow_without_rocm(folder);
  reach.allow_new_files(folder);
  std::set<fs::path> built;
  for (const fs::path& path : build_folders(workspace.config())) add_real(built, path);
  for (const std::string& programs : split(environment_variable("PATH"), ":")) {
    const fs::path prefix = ReachBuilder::prefix_of(fs::absolute(programs));
    std::error_code barred;
    // The tests' own tools may be in an environment below the build folder.
    const bool is_environment =
        fs::exists(prefix / "pyvenv.cfg", barred) || fs::exists(prefix / "conda-meta", barred);
    if (is_environment || longest_length(fs::weakly_canonical(prefix, barred), built) == 0)
      reach.allow_without_rocm(prefix);
  }
  if (const Python* python = workspace.python()) {
    reach.allow_without_rocm(python->base_prefix);
    for (const fs::path& modules : python->import_folders) reach.allow(modules);
  }
  for (const fs::path& path : built) reach.hide(path);
  std::vector<fs::path> sources;
  std::vector<fs::path> their_tests;
  find_sources(workspace, sources, their_tests);
  for (const fs::path& path : sources) {
    reach.hide(path);
    add_real(built, path);
  }
  for (const fs::path& path : their_tests) reach.allow(path);
  // The test's data may lie anywhere. A folder that it names is in reach unless it is the build's or ROCm's.
  std::vector<std::string> words = test.run;
  for (const Variables* variables : {&test.env, &workspace.config().verify.passed_variables})
    for (const auto& [name, value] : *variables) words.push_back(value);
  // With no config, the folder is just the current one and may be a home folder, so its symlinks are not
  // followed.
  if (!workspace.config().file.empty()) append(words, symlinks_in(folder));
  for (const std::string& word : words) {
    reach.allow_if_file(folder / word);
    for (const std::string& part : split(word, "=:,")) {
      std::error_code unreadable;
      const fs::path path = fs::canonical(folder / part, unreadable);
      if (unreadable || longest_length(path, built) > 0 || is_systems(path) || !path.has_relative_path())
        continue;
      reach.allow_if_file(path);
      if (!fs::is_directory(path) || holds_rocm(path) || holds_rocm(path.parent_path())) continue;
      reach.allow_without_rocm(path);
      if (longest_length(folder, {path}) == 0) reach.allow_new_files(path);
    }
  }
  return reach.finish();
}

void require_no_colon(const fs::path& folder) {
  if (fs::absolute(folder).native().find(':') == std::string::npos) return;
  throw Error(
      Diagnostic{.message = "nothing can be preloaded from " + folder.string() + ", since it has a colon",
                 .help = "set TMPDIR to another folder"},
      ExitCode::not_run);
}

fs::path new_home(Workspace& workspace) {
  fs::path home = workspace.scratch_path("home");
  fs::create_directory(home);
  return home;
}

std::vector<std::string> words_to_enter(const Enclosure& enclosure, Workspace& workspace) {
  if (enclosure.is_empty()) return {};
  std::vector<ProbeStep> lines;
  for (const fs::path& path : enclosure.reach.allowed) lines.push_back({"allow", path});
  for (const fs::path& path : enclosure.reach.hidden) lines.push_back({"hide", path});
  for (const auto& [name, value] : enclosure.variables) lines.push_back({"set", name + "=" + value});
  for (const fs::path& path : enclosure.reach.scratch) lines.push_back({"scratch", path});
  lines.push_back({"since", workspace.preload(probe::preload_name)});
  if (enclosure.notes_kernels) lines.push_back({"preload", workspace.preload(probe::registrations_name)});
  lines.push_back({"preload", workspace.preload(probe::preload_name)});
  return {probe_path(), "--enter", write_steps(lines, workspace.scratch_path("enclosure"))};
}

}  // namespace rockpack
