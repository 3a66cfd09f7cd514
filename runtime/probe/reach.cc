#include "runtime/probe/reach.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "runtime/probe/library.h"

namespace rockpack::probe {
namespace {

// Landlock's interface, which the headers of older systems lack. The calls have these numbers on every
// architecture.
constexpr long create_rule_set = 444;
constexpr long add_rule = 445;
constexpr long restrict_self = 446;
constexpr unsigned ask_for_version = 1;
constexpr int path_beneath = 1;
constexpr uint64_t execute_and_read = 1 | 4;
// Unless it is granted, which version 2 allows, no file can be moved to another folder.
constexpr uint64_t move_between_folders = 1 << 13;

struct [[gnu::packed]] PathRule {
  uint64_t rights;
  int32_t descriptor;
};

}  // namespace

bool Reach::allows(std::string path) const {
  for (; !path.empty(); path.resize(path.rfind('/')))
    if (const auto rule = rules_.find(path); rule != rules_.end()) return rule->second;
  return false;
}

bool Reach::has_rule_below(const std::string& folder, bool is_allowed) const {
  const std::string start = folder.ends_with('/') ? folder : folder + '/';
  for (auto rule = rules_.lower_bound(start); rule != rules_.end() && rule->first.starts_with(start); ++rule)
    if (rule->second == is_allowed) return true;
  return false;
}

bool Reach::hides(const std::string& real_path) const {
  return is_limited() && real_path.starts_with('/') && !allows(real_path) && !has_rule_below(real_path, true);
}

// Landlock can only allow, so a folder with something hidden in it is allowed child by child.
void Reach::allow_all_but_hidden(int rule_set, uint64_t rights, const std::string& path) const {
  std::error_code unreadable;
  const std::filesystem::file_status status = std::filesystem::symlink_status(path, unreadable);
  if (is_symlink(status)) return;
  if (has_rule_below(path, false)) {
    for (const auto& child : std::filesystem::directory_iterator(path, unreadable))
      if (!rules_.contains(child.path())) allow_all_but_hidden(rule_set, rights, child.path());
    return;
  }
  const PathRule rule{is_directory(status) ? rights : execute_and_read,
                      open(path.c_str(), O_PATH | O_CLOEXEC)};
  if (rule.descriptor < 0) return;
  syscall(add_rule, rule_set, path_beneath, &rule, 0);
  close(rule.descriptor);
}

std::string Reach::enforce() const {
  const long version = syscall(create_rule_set, nullptr, 0, ask_for_version);
  const uint64_t rights = execute_and_read | (version >= 2 ? move_between_folders : 0);
  const int rule_set =
      version < 0 ? -1 : static_cast<int>(syscall(create_rule_set, &rights, sizeof rights, 0));
  if (rule_set < 0) return std::string("this kernel or container has no Landlock: ") + std::strerror(errno);
  for (const auto& [path, is_allowed] : rules_)
    if (is_allowed) allow_all_but_hidden(rule_set, rights, path);
  const bool is_done =
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(restrict_self, rule_set, 0) == 0;
  const std::string error = is_done ? "" : std::string("Landlock refuses: ") + std::strerror(errno);
  close(rule_set);
  return error;
}

Enclosure read_enclosure(const std::string& file) {
  Enclosure enclosure;
  std::istringstream text(read_whole_file(file));
  for (std::string verb, subject; std::getline(text, verb, '\0') && std::getline(text, subject, '\0');) {
    if (verb == "set") {
      enclosure.variables[subject.substr(0, subject.find('='))] = subject.substr(subject.find('=') + 1);
      continue;
    }
    // A launcher's container may have other symlinks than rockpack saw.
    std::error_code absent;
    const std::string real = std::filesystem::canonical(subject, absent);
    if (!absent) enclosure.reach.add(real, verb == "allow");
  }
  return enclosure;
}

}  // namespace rockpack::probe
