// What one run of the verifier found, bound to the artifact's digest.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/error.h"
#include "core/config/config.h"

namespace rockpack {

enum class Outcome { passed, failed, timed_out, not_run };

std::string to_string(Outcome outcome);

struct Check {
  std::string name;  // "symbols", "imports", "kernel", "test: selftest"
  Level level = Level::static_checks;
  Outcome outcome = Outcome::passed;
  std::string summary;  // One line: why it did not pass, or what it covered.
  std::vector<Diagnostic> findings;
  double seconds = 0;
  std::map<std::string, double> metrics;
  std::string log;  // Relative to the evidence folder.
};

struct DeviceEvidence {
  // As the runtime reported it or, if it failed before that, as the driver did. Empty if there was no GPU.
  std::string target;
  std::string name;
  std::string driver_version;
  std::string runtime_version;
  bool hardware = false;  // Otherwise emulated.
};

struct Evidence {
  std::string file;  // The archive's name.
  std::string sha256;
  std::string name;
  std::string format;
  std::string time;                    // UTC to the microsecond, so that it sorts as text.
  Level level = Level::static_checks;  // The highest that was asked for.
  std::string gpu;                     // The entry or target that the gpu level was asked for, if any.
  DeviceEvidence device;
  std::vector<Check> checks;
};

// The clock's, as Evidence::time has it.
std::string time_now();

// The worst outcome among the checks of one level; not_run if it has none.
Outcome outcome_of(const Evidence& evidence, Level level);
// The first check that has that outcome; null if the level has none.
const Check* worst_check(const Evidence& evidence, Level level);

std::string to_json_text(const Evidence& evidence);
Evidence parse_evidence(std::string_view text, const std::string& origin);

// `folder` is a dist root's evidence/. Each run gets a file name of its own; they are read oldest first.
fs::path write_evidence(const Evidence& evidence, const fs::path& folder);
std::vector<Evidence> read_evidence(const fs::path& folder);

}  // namespace rockpack
