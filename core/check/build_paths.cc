// CMake and pkg-config files have to describe the package where it is installed. Find modules list absolute
// folders as places to try, so only the lines that bind a consumer are looked at.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "core/check/finding_list.h"

namespace rockpack {
namespace {

constexpr uint64_t largest_description = uint64_t{16} << 20;
constexpr std::string_view import_prefix = "${_IMPORT_PREFIX}/";

bool binds_in_cmake(const std::string& line) {
  return matches_any_glob(
      {"IMPORTED_LOCATION*", "IMPORTED_LINK_*", "INTERFACE_*_DIRECTORIES *", "INTERFACE_LINK_LIBRARIES *",
       "set(_IMPORT_PREFIX *", "set(PACKAGE_PREFIX_DIR *", "set_and_check(*", "include(*",
       "set_target_properties(*", "set_property(TARGET *"},
      line);
}

bool binds_in_pkg_config(const std::string& line) {
  const size_t mark = line.find_first_of("=:");
  return mark != std::string::npos &&
         (line[mark] == '=' || matches_any_glob({"Libs*", "Cflags*", "CFlags*"}, line));
}

// Every host has its own of these.
bool is_system_path(const std::string& path) {
  return !path.starts_with("/usr/local") && !path.starts_with("/usr/src") &&
         matches_any_glob({"/", "/usr", "/usr/*", "/lib/*", "/lib64/*", "/etc*", "/var/lib*", "/dev/*"},
                          path);
}

// The installer puts its own prefix in a placeholder's place, or already has.
bool is_install_prefix(const std::string& line, const PackageFile& file) {
  if (matches_any_glob({"*placehold*", "*anaconda1anaconda2*"}, line)) return true;
  const auto* source = dynamic_cast<const FileSource*>(file.content.pieces().front().source.get());
  if (!source || file.staged || !source->path().string().ends_with("/" + file.install_path)) return false;
  const std::string path = source->path();
  return line.find(path.substr(0, path.size() - file.install_path.size() - 1)) != std::string::npos;
}

class BuildPathCheck {
 public:
  explicit BuildPathCheck(const SimulatedInstall& install) : install_(install) {}

  Check run() {
    size_t count = 0;
    for (const PackageFile& file : install_.package.files) {
      const bool is_cmake = file.install_path.ends_with(".cmake");
      if (!is_cmake && !file.install_path.ends_with(".pc")) continue;
      if (!file.link_target.empty() || file.content.size() > largest_description) continue;
      ++count;
      check_file(file, is_cmake);
    }
    return findings_.finish(count_of(count, "CMake or pkg-config file"));
  }

 private:
  void check_file(const PackageFile& file, bool is_cmake) {
    bool guarded = false;
    for (const std::string& raw_line : split(file.content.text(), "\n")) {
      const std::string line(trim(raw_line));
      // CMake writes this test around the original prefix, which applies only to a file that is still there.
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
    const std::string folder = file.install_path.substr(0, file.install_path.rfind('/') + 1);
    for (auto it = installed_.lower_bound(folder); it != installed_.end() && it->starts_with(folder); ++it)
      if (it->ends_with("Config.cmake") || it->ends_with("-config.cmake")) return true;
    return false;
  }

  void check_location(const PackageFile& file, const std::string& location, const std::string& line) {
    if (installed_.empty())
      for (const Package* package : install_.subject.packages())
        for (const PackageFile& each : package->files) installed_.insert(each.install_path);
    if (!has_config_beside(file)) return;
    // The import prefix is some folder above the file.
    for (fs::path folder = file.install_path; !folder.empty();) {
      folder = folder.parent_path();
      const std::string path = (folder / location).lexically_normal();
      if (installed_.contains(path) || install_.dependencies.files.contains(path)) return;
    }
    findings_.error_unless_absent(
        install_, fmt::format("{} points to {}, which is not installed with it", file.archive_path, location),
        {line}, "add that file to the package, or leave the CMake file out; find_package fails on it");
  }

  const SimulatedInstall& install_;
  FindingList findings_;
  std::set<std::string_view> installed_;
};

}  // namespace

Check check_build_paths(const SimulatedInstall& install) { return BuildPathCheck(install).run(); }

}  // namespace rockpack
