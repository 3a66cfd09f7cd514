#include "core/environment/system_packages.h"

#include <fmt/core.h>

#include "base/file.h"
#include "base/text.h"

namespace rockpack {
namespace {

std::string distribution_id() {
  for (const char* file : {"/etc/os-release", "/usr/lib/os-release"}) {
    if (!fs::is_regular_file(file)) continue;
    for (const std::string& line : split(read_file(file), "\n"))
      if (const std::vector<std::string> words = split(line, "=\"'"); words.size() == 2 && words[0] == "ID")
        return words[1];
  }
  return "linux";
}

}  // namespace

Spellings system_spellings(const std::set<fs::path>& real_paths) {
  constexpr std::string_view usr = "/usr";
  Spellings spellings;
  for (const fs::path& path : real_paths) {
    const std::string& text = path.native();
    if (!text.starts_with("/usr/") && !text.starts_with("/opt/") && !text.starts_with("/lib")) continue;
    spellings.emplace(text, path);
    // With a merged /usr, the database may still say /lib.
    if (text.starts_with(usr)) spellings.emplace(text.substr(usr.size()), path);
  }
  return spellings;
}

bool is_license_name(const std::string& file_name) {
  return matches_any_glob({"licen[cs]e*", "copying*", "copyright*", "notice*"}, to_lower(file_name));
}

std::string system_purl(const std::string& type, const std::string& name, const std::string& version) {
  static const std::string distribution = distribution_id();
  return fmt::format("pkg:{}/{}/{}@{}", type, percent_encode(distribution), percent_encode(name),
                     percent_encode(version));
}

}  // namespace rockpack
