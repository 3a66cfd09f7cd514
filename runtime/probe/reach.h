// Which of this machine's files a process may read, according to an enclosure. The same rules drive the file
// hooks and Landlock, which needs Linux 5.13 and no privileges.
#pragma once

#include <cstdint>
#include <map>

#include "runtime/probe/library.h"

namespace rockpack::probe {

class Reach {
 public:
  // The paths that rockpack wrote are resolved again, since a launcher's container may have other symlinks
  // than rockpack saw.
  enum class Paths { real, to_resolve };

  Reach() = default;
  Reach(const Pairs& lines, Paths paths);
  // As an enclosure, with real paths.
  std::string to_text() const;

  void add(const std::string& real_path, bool is_allowed);
  // Allows the folder, unless it has a rule of its own or is a scratch folder.
  void allow_if_unnamed(const std::string& real_folder);
  bool is_limited() const { return !rules_.empty(); }
  // A folder that leads to something allowed is not hidden.
  bool hides(std::string_view real_path) const;
  // Whether the folder is allowed, and no rule hides anything in it.
  bool shows_all_of(std::string_view folder) const;

  // Has the kernel enforce the rules on this process and its children. Returns why it cannot, or "".
  std::string enforce() const;

 private:
  bool allows(std::string_view real_path) const;
  bool has_rule_below(std::string_view folder, bool is_allowed) const;
  bool is_scratch(std::string_view real_path) const;
  void allow_all_but_hidden(int rule_set, uint64_t rights, const std::string& path) const;

  std::map<std::string, bool, std::less<>> rules_;
  std::vector<std::string> scratch_folders_;
  std::string since_;
};

}  // namespace rockpack::probe
