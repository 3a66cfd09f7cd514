#include "runtime/probe/reach.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <tuple>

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
// Under Landlock, a file can be moved to another folder only with this right, which exists from version 2 on.
constexpr uint64_t move_between_folders = 1 << 13;

struct [[gnu::packed]] PathRule {
  uint64_t rights;
  int32_t descriptor;
};

void allow(int rule_set, uint64_t rights, const std::string& path) {
  const PathRule rule{rights, open(path.c_str(), O_PATH | O_CLOEXEC)};
  if (rule.descriptor < 0) return;
  syscall(add_rule, rule_set, path_beneath, &rule, 0);
  close(rule.descriptor);
}

struct stat status_of(const char* path) {
  struct stat status{};
  syscall(SYS_newfstatat, AT_FDCWD, path, &status, 0);
  return status;
}

}  // namespace

Reach::Reach(const Pairs& lines, Paths paths) {
  for (const auto& [verb, subject] : lines) {
    if (verb == "set" || verb == "preload") continue;
    std::error_code absent;
    const std::string real =
        paths == Paths::real ? subject : std::filesystem::canonical(subject, absent).string();
    if (absent) continue;
    if (verb == "allow" || verb == "hide") add(real, verb == "allow");
    if (verb == "scratch") scratch_folders_.push_back(real);
    if (verb == "since") since_ = real;
  }
}

std::string Reach::to_text() const {
  std::string text;
  const auto add_line = [&](const char* verb, const std::string& path) {
    text += verb + ('\0' + path + '\0');
  };
  for (const auto& [path, is_allowed] : rules_) add_line(is_allowed ? "allow" : "hide", path);
  for (const std::string& folder : scratch_folders_) add_line("scratch", folder);
  add_line("since", since_);
  return text;
}

void Reach::add(const std::string& real_path, bool is_allowed) { rules_[real_path] |= is_allowed; }

void Reach::allow_if_unnamed(const std::string& real_folder) {
  if (real_folder.size() > 1 && std::ranges::count(scratch_folders_, real_folder) == 0)
    rules_.try_emplace(real_folder, true);
}

bool Reach::has_rule_below(std::string_view folder, bool is_allowed) const {
  for (auto rule = rules_.upper_bound(folder); rule != rules_.end() && rule->first.starts_with(folder);
       ++rule)
    if (rule->second == is_allowed && (folder == "/" || rule->first[folder.size()] == '/')) return true;
  return false;
}

// In a scratch folder, only regular files that existed before the run can be hidden. So a test can still
// write its report into a build folder, and read it back.
bool Reach::is_scratch(std::string_view real_path) const {
  const auto holds_it = [&](const std::string& folder) {
    return real_path == folder || (real_path.starts_with(folder) && real_path[folder.size()] == '/');
  };
  if (std::ranges::none_of(scratch_folders_, holds_it)) return false;
  const struct stat file = status_of(std::string(real_path).c_str());
  const timespec start = status_of(since_.c_str()).st_ctim;
  return !S_ISREG(file.st_mode) ||
         std::tie(file.st_ctim.tv_sec, file.st_ctim.tv_nsec) >= std::tie(start.tv_sec, start.tv_nsec);
}

bool Reach::allows(std::string_view real_path) const {
  for (std::string_view path = real_path; !path.empty(); path = path.substr(0, path.rfind('/')))
    if (const auto rule = rules_.find(path); rule != rules_.end()) return rule->second;
  return false;
}

bool Reach::hides(std::string_view real_path) const {
  return is_limited() && real_path.starts_with('/') && !allows(real_path) &&
         !has_rule_below(real_path, true) && !is_scratch(real_path);
}

bool Reach::shows_all_of(std::string_view folder) const {
  return !is_limited() || (allows(folder) && !has_rule_below(folder, false));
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
  allow(rule_set, is_directory(status) ? rights : execute_and_read, path);
}

std::string Reach::enforce() const {
  const long version = syscall(create_rule_set, nullptr, 0, ask_for_version);
  const uint64_t rights = execute_and_read | (version >= 2 ? move_between_folders : 0);
  const int rule_set =
      version < 0 ? -1 : static_cast<int>(syscall(create_rule_set, &rights, sizeof rights, 0));
  if (rule_set < 0) return std::string("this kernel or container has no Landlock: ") + std::strerror(errno);
  for (const auto& [path, is_allowed] : rules_)
    if (is_allowed) allow_all_but_hidden(rule_set, rights, path);
  // Landlock lets a process read a new file only if its whole folder is allowed. So scratch folders are
  // allowed whole, and only the hooks hide the old files in them.
  for (const std::string& folder : scratch_folders_) allow(rule_set, rights, folder);
  const bool is_done =
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(restrict_self, rule_set, 0) == 0;
  const std::string error = is_done ? "" : std::string("Landlock refuses: ") + std::strerror(errno);
  close(rule_set);
  return error;
}

}  // namespace rockpack::probe
