#include "formats/absolute_paths.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace rockpack {
namespace {

bool is_name_letter(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '_' || letter == '.' || letter == '-' || letter == '+' ||
         letter >= 0x80;
}

// Whether a new path can begin after this text. In ${root}/usr or /srv/usr, /usr only continues one.
bool may_start_path(std::string_view before) {
  if (before.empty()) return true;
  for (const char* lead_in : {"-I", "-L", "-B", "-R", "-isystem", "-iquote", "-idirafter", "-include", ":-",
                              "file://", "\\n", "\\t", " @"}) {
    if (before.ends_with(lead_in)) return true;
  }
  return !is_name_letter(before.back()) &&
         std::string_view("/})@").find(before.back()) == std::string_view::npos;
}

std::string rest_of_path(std::string_view after) {
  const auto* end =
      std::ranges::find_if(after, [](char letter) { return letter != '/' && !is_name_letter(letter); });
  return join(split({after.begin(), end}, "/"), "/");
}

}  // namespace

bool is_system_path(const std::string& path) {
  return !path.starts_with("/usr/local") && !path.starts_with("/usr/src") &&
         matches_any_glob({"/", "/usr", "/usr/*", "/bin/*", "/sbin/*", "/lib/*", "/lib32/*", "/lib64/*",
                           "/etc", "/etc/*", "/var/lib", "/var/lib/*", "/dev/*"},
                          path);
}

bool is_install_path(const std::string& path) {
  return is_system_path(path) || matches_any_glob({"/opt/*", "/usr/local/*"}, path);
}

std::string replace_prefixes(std::string text, std::vector<std::string> prefixes, const std::string& root,
                             const std::function<bool(const std::string&)>& is_packaged) {
  // The longest prefix goes first, since one may lie inside another.
  std::ranges::sort(prefixes, std::greater(), &std::string::size);
  for (const std::string& prefix : prefixes) {
    const bool is_shared = prefix == "/usr/local";
    std::string result;
    size_t done = 0;
    for (size_t at = 0; (at = text.find(prefix, at)) != std::string::npos; at += prefix.size()) {
      const std::string_view after = std::string_view(text).substr(at + prefix.size());
      if (!may_start_path(std::string_view(text).substr(0, at)) ||
          (!after.empty() && is_name_letter(after.front())))
        continue;
      if (const std::string rest = rest_of_path(after); is_shared && !rest.empty() && !is_packaged(rest))
        continue;
      result.append(text, done, at - done).append(root);
      done = at + prefix.size();
    }
    if (done > 0) text = result.append(text, done);
  }
  return text;
}

std::string interpreter_of(std::string_view script) {
  if (!script.starts_with("#!")) return "";
  const std::vector<std::string> words = split(script.substr(2, script.find('\n') - 2), " \t\r");
  return words.empty() ? "" : words.front();
}

}  // namespace rockpack
