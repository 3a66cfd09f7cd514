// The stand-in GPU of runtime/nullgpu, which executes no instructions.
#pragma once

#include "core/verify/enclosure.h"

namespace rockpack {

// Beside rockpack, whether or not it is there.
fs::path stand_in_path();

// A real GPU states each feature that it has. The driver's defaults are ECC on and xnack off.
std::string stand_in_target(const std::string& target, const Rules& rules);

// Under these, HIP sees one GPU of that target and no other.
Variables stand_in_variables(const std::string& target, const Workspace& workspace);

// What the stand-in says of one process.
class StandInLog {
 public:
  // Adds its variable to the enclosure.
  StandInLog(Workspace& workspace, Enclosure& enclosure);

  bool has_started() const;
  std::set<std::string> lacks() const;
  // Why a failure may be the stand-in's, or "".
  std::string excuse(const std::set<std::string>& harmless_lacks) const;

 private:
  std::vector<std::string> lines_after(const std::string& start) const;

  fs::path file_;
};

}  // namespace rockpack
