// rockpack's side of the stand-in GPU: sets up a process to run over it, and reads its log. The stand-in
// itself is the library in runtime/stand_in, which takes the kernel driver's place and executes no
// instructions.
#pragma once

#include "core/verify/enclosure.h"

namespace rockpack {

// Where the stand-in's library should be. It may not exist.
fs::path stand_in_path();

// The full target that the stand-in reports, such as gfx90a:sramecc+:xnack-. A real GPU states each feature
// that it has. Those that `target` leaves open get the driver's defaults, which are ECC on and xnack off.
std::string stand_in_target(const std::string& target, const Rules& rules);

void write_stand_in_tree(const std::vector<std::string>& targets, const fs::path& folder, const Rules& rules);

// Writes the stand-in's files into the folder. Returns the changes to `environment` with which a process sees
// those GPUs and no others. An empty value unsets a variable.
Variables start_stand_in(const std::vector<std::string>& targets, const fs::path& folder, const Rules& rules,
                         const Variables& environment);
// The same for the probes and tests of a workspace.
Variables start_stand_in(const std::vector<std::string>& targets, Workspace& workspace);

// Why a failure after a launch over the stand-in may be no fault of the package.
inline constexpr const char* results_are_unknown =
    "it launches a kernel as it loads, whose results the stand-in GPU does not compute";

// The stand-in's log for one process and its children. runtime/stand_in/README.md lists its lines.
class StandInLog {
 public:
  explicit StandInLog(const fs::path& file);
  void add_to(Variables& variables) const;

  // The rest of each line that begins with `start`, without repeats.
  std::vector<std::string> lines_after(const std::string& start) const;
  // The kernels that were launched, with the number of launches of each.
  std::map<std::string, size_t> kernels() const;
  bool has_started() const { return !lines_after("init").empty(); }
  std::vector<std::string> lacks() const { return lines_after("lacks "); }
  // Why a failure may be the stand-in's, or "".
  std::string excuse(const std::vector<std::string>& harmless_lacks) const;

 private:
  fs::path file_;
};

}  // namespace rockpack
