// Which of this machine's files a process may read. core/verify/enclosure.h describes the file that says so.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace rockpack::probe {

class Reach {
 public:
  // `path` is a real path. The rule for the longest path that a file lies in counts, and with none it is
  // hidden.
  void add(const std::string& path, bool is_allowed) { rules_[path] |= is_allowed; }
  bool is_limited() const { return !rules_.empty(); }
  // A folder that leads to something allowed is not hidden.
  bool hides(const std::string& real_path) const;

  // Has the kernel hold this process and its children to it. Returns why it cannot, or "".
  std::string enforce() const;

 private:
  bool allows(std::string path) const;
  bool has_rule_below(const std::string& folder, bool is_allowed) const;
  void allow_all_but_hidden(int rule_set, uint64_t rights, const std::string& path) const;

  std::map<std::string, bool> rules_;
};

struct Enclosure {
  Reach reach;
  std::map<std::string, std::string> variables;
};

Enclosure read_enclosure(const std::string& file);

// Tells a probe the file of its enclosure.
constexpr const char* enclosure_variable = "ROCKPACK_ENCLOSURE";

}  // namespace rockpack::probe
