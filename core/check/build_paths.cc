// The `build paths` check. Scripts, data, and CMake and pkg-config files must refer to the package where it
// is installed, and not to the folders that it was built in. CMake's find modules list absolute folders
// merely as places to try, so only the lines that a consumer's build depends on are looked at.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/parallel.h"
#include "base/text.h"
#include "core/check/finding_list.h"
#include "formats/absolute_paths.h"

namespace rockpack {
namespace {

constexpr uint64_t largest_description = uint64_t{16} << 20;
constexpr std::string_view import_prefix = "${_IMPORT_PREFIX}/";

// Whether a wrong path on this line would break a project that uses the package.
bool binds_in_cmake(const std::string& line) {
  return matches_any_glob(
      {"IMPORTED_LOCATION*", "IMPORTED_LINK_*", "INTERFACE_*_DIRECTORIES *", "INTERFACE_LINK_LIBRARIES *",
       "set(_IMPORT_PREFIX *", "set(PACKAGE_PREFIX_DIR *", "set_and_check(*", "include(*",
       "set_target_properties(*", "set_property(TARGET *"},
      line);
}

// The same for a .pc file, where that is true of the variables and of the compiler's and linker's flags.
bool binds_in_pkg_config(const std::string& line) {
  const size_t mark = line.find_first_of("=:");
  return mark != std::string::npos &&
         (line[mark] == '=' || matches_any_glob({"Libs*", "Cflags*", "CFlags*"}, line));
}

bool is_description(const PackageFile& file) {
  return file.install_path.ends_with(".cmake") || file.install_path.ends_with(".pc");
}

// Compilers record the paths of the sources in these files, but only for messages, so such a path is
// harmless.
bool is_compiled(const PackageFile& file) {
  return file.elf || file.device_code || matches_any_glob({"*.pyc", "*.a", "*.o", "*.bc"}, file.install_path);
}

// A path in a script or a settings file is used at run time, whereas a document or a header only mentions it.
bool is_script_or_setting(const PackageFile& file) {
  return file.executable || matches_any_glob({"*.py", "*.sh", "*.cfg", "*.conf", "*.icd", "*.ini", "*.json",
                                              "*.toml", "*.yaml", "*.yml"},
                                             file.install_path);
}

// Whether the file names `folder` outside a comment. If `paths` is not empty, a mention counts only if it
// goes on to one of those files. That is for /usr/local, where the system has files of its own.
bool names_folder(const Content& content, const std::string& folder,
                  const std::set<std::string_view>& paths) {
  if (!content.contains(folder)) return false;
  for (const std::string& line : split(content.text(), "\r\n")) {
    if (trim(line).starts_with('#') || trim(line).starts_with("//")) continue;
    for (size_t at = line.find(folder); at != std::string::npos; at = line.find(folder, at + 1)) {
      const size_t end = at + folder.size();
      const std::string rest = line.substr(end, line.find_first_of(" \t\"'=:;,()", end) - end);
      if (paths.empty() ? !matches_glob("[A-Za-z0-9_-]*", rest)
                        : rest.starts_with('/') && paths.contains(rest.substr(1)))
        return true;
    }
  }
  return false;
}

class BuildPathCheck {
 public:
  BuildPathCheck(const SimulatedInstall& install, FindingList& findings)
      : install_(install), findings_(findings) {}

  std::string run() {
    size_t count = 0;
    for (const PackageFile& file : install_.package.files) {
      if (!file.link_target.empty() || file.elf || file.content.size() > largest_description) continue;
      if (file.executable) check_interpreter(file);
      if (file.install_path.ends_with(".pth")) check_import_folders(file);
      if (!is_description(file)) continue;
      ++count;
      check_file(file, file.install_path.ends_with(".cmake"));
    }
    if (install_.subject.plan)
      for (const std::string& prefix : install_.subject.plan->payload().build_prefixes)
        check_mentions(prefix);
    return count_of(count, "CMake or pkg-config file");
  }

 private:
  // Checks the #! line. A bad one is only a warning outside bin/, since an example or a maintainer's script
  // may never be run. So is one in /opt/rocm, which a user may well have.
  void check_interpreter(const PackageFile& file) {
    const std::string program =
        interpreter_of(file.content.read(0, std::min<uint64_t>(file.content.size(), 1024)));
    if (!program.starts_with('/') || is_system_path(program) || is_install_prefix(program, file)) return;
    const bool is_command =
        file.install_path.starts_with("bin/") || install_.shown_path(file).starts_with("bin/");
    const std::string message =
        fmt::format("{} is run by {}, a path on the build machine", install_.shown_path(file), program);
    const std::string help = "begin it with #!/usr/bin/env " + fs::path(program).filename().string();
    if (!is_command || program.starts_with("/opt/rocm")) return findings_.warning(message, {}, help);
    findings_.error_unless_waived({file.install_path}, message, {}, help);
  }

  // Python adds each folder that a .pth file names to sys.path. An editable install consists of such a file
  // alone, which points back at the source tree.
  void check_import_folders(const PackageFile& file) {
    if (fs::path(file.install_path).parent_path() != install_.package.site_packages) return;
    for (const std::string& line : split(file.content.text(), "\r\n")) {
      if (!line.starts_with('/') || is_install_path(line) || is_install_prefix(line, file)) continue;
      findings_.error(
          fmt::format("{} names {}, a path on the build machine", install_.shown_path(file), line), {},
          "package the modules themselves, not an editable install");
    }
  }

  // Looks for mentions of the build's prefix that the format has not relocated. One in the author's own
  // script or settings file is an error, and any other is a warning. ROCm's headers and documents name its
  // usual folder everywhere, so of the files that are not the author's only executable scripts are read. Even
  // those mostly use the folder as a last place to look.
  void check_mentions(const std::string& prefix) {
    const std::vector<PackageFile>& files = install_.package.files;
    const Payload& payload = install_.subject.plan->payload();
    std::set<std::string_view> own;
    for (const PackageFile& file : files)
      if (const StagedFile* staged = prefix == "/usr/local" ? install_.staged(file) : nullptr)
        own.insert(staged->path);
    std::vector<char> mentions(files.size());
    parallel_for(files.size(), [&](size_t i) {
      const PackageFile& file = files[i];
      const StagedFile* staged = install_.staged(file);
      if (!staged || staged->source.empty() || is_compiled(file) || is_description(file) ||
          file.content.size() > largest_description)
        return;
      if (is_users_own(*staged, payload) || file.executable)
        mentions[i] = static_cast<char>(names_folder(file.content, prefix, own));
    });
    const std::string message = fmt::format("the {} package of {} names {}, the folder that it was built in",
                                            install_.package.format, install_.package_name(), prefix);
    const std::string help =
        "have it find its tree from where it lies, or by a variable under `environment:`";
    std::vector<std::string> others;
    for (size_t i = 0; i < files.size(); ++i) {
      if (mentions[i] == 0) continue;
      const std::string path = install_.shown_path(files[i]);
      if (is_users_own(*install_.staged(files[i]), payload) && is_script_or_setting(files[i])) {
        findings_.error_unless_waived({path}, message, {"in " + path}, help);
      } else {
        others.push_back("in " + path);
      }
    }
    if (!others.empty()) findings_.warning(message, first_few(others, 10), help);
  }

  void check_file(const PackageFile& file, bool is_cmake) {
    bool guarded = false;
    for (const std::string& raw_line : split(file.content.text(), "\n")) {
      const std::string line(trim(raw_line));
      // CMake's exported files name the original prefix on the line after this test. That line takes effect
      // only while the file is still in its original place, so it is skipped.
      const bool skipped = std::exchange(guarded, line.starts_with("if(_realCurr STREQUAL _realOrig"));
      if (skipped || line.starts_with('#') || !(is_cmake ? binds_in_cmake(line) : binds_in_pkg_config(line)))
        continue;
      for (std::string word : split(line, " \t\"';=,()")) {
        if (word.starts_with("-I") || word.starts_with("-L")) word.erase(0, 2);
        if (word.starts_with('/') && !is_system_path(word) && !is_install_prefix(line, file)) {
          findings_.error(
              fmt::format("{} names {}, a path on the build machine", file.archive_path, word), {line},
              is_cmake ? "make the path relative to ${CMAKE_CURRENT_LIST_DIR}, or link to an imported target"
                       : "make the path relative to ${pcfiledir}");
          return;
        }
        if (line.starts_with("IMPORTED_LOCATION") && word.starts_with(import_prefix))
          check_location(file, word.substr(import_prefix.size()), line);
      }
    }
  }

  // A list of targets with no config file beside it is a leftover, which find_package never reads.
  bool has_config_beside(const PackageFile& file) const {
    return !install_.files.under(fs::path(file.install_path).parent_path() / "*[Cc]onfig.cmake").empty();
  }

  // An imported target's file has to be installed, or find_package fails.
  void check_location(const PackageFile& file, const std::string& location, const std::string& line) {
    if (!has_config_beside(file)) return;
    std::vector<std::string> suppliers;
    // The import prefix is some folder above the file.
    for (fs::path folder = file.install_path; !folder.empty();) {
      folder = folder.parent_path();
      const std::string path = (folder / location).lexically_normal();
      if (install_.files.all().contains(path)) return;
      // The folder in which the file's parent exists is taken for the import prefix.
      if (!install_.files.under(fs::path(path).parent_path()).empty() && suppliers.empty())
        suppliers = install_.could_install(path);
    }
    std::string message =
        fmt::format("{} points to {}, which is not installed with it", file.archive_path, location);
    // A list of the static libraries alone is read only when a project asks for those.
    if (location.ends_with(".a") &&
        matches_glob("*static*", to_lower(fs::path(file.install_path).filename().string()))) {
      findings_.warning(std::move(message), {line},
                        "find_package fails if it is asked for the static libraries");
      return;
    }
    findings_.error_unless_supplied(
        suppliers, std::move(message), {line},
        "add that file to the package, or leave the CMake file out; find_package fails on it");
  }

  const SimulatedInstall& install_;
  FindingList& findings_;
};

}  // namespace

std::string check_build_paths(const SimulatedInstall& install, FindingList& findings) {
  return BuildPathCheck(install, findings).run();
}

}  // namespace rockpack
