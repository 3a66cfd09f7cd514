#include "formats/host_paths.h"

#include "base/text.h"

namespace rockpack {

bool is_system_path(const std::string& path) {
  return !path.starts_with("/usr/local") && !path.starts_with("/usr/src") &&
         matches_any_glob({"/", "/usr", "/usr/*", "/bin/*", "/sbin/*", "/lib/*", "/lib32/*", "/lib64/*",
                           "/etc*", "/var/lib*", "/dev/*"},
                          path);
}

bool is_install_path(const std::string& path) {
  return is_system_path(path) || matches_any_glob({"/opt/*", "/usr/local/*"}, path);
}

std::string interpreter_of(std::string_view script) {
  if (!script.starts_with("#!")) return "";
  const std::vector<std::string> words = split(script.substr(2, script.find('\n') - 2), " \t\r");
  return words.empty() ? "" : words.front();
}

}  // namespace rockpack
