// What one run of the verifier found, bound to the digests of the artifact and its siblings.
#pragma once

#include "base/error.h"
#include "core/model/gpu.h"
#include "core/model/settings.h"

namespace rockpack {

// From best to worst.
enum class Outcome { passed, not_run, timed_out, failed };

std::string to_string(Outcome outcome);
bool is_failure(Outcome outcome);

enum class CheckKind {
  libraries,
  symbols,
  opened_by_name,
  data,
  coverage,
  code_objects,
  hip_headers,
  one_runtime,
  rpaths,
  stacks,
  build_paths,
  cmake_dependencies,
  platform,
  file_list,
  dependencies,
  install,
  libraries_load,
  imports,
  programs,
  mappings,
  kernels,
  device,
  kernel,
  device_code,
  start,
  code_loads,
  machine,  // Never passes: this machine kept another check from running.
  call,     // Into one of ROCm's libraries.
  test,     // One of the config's.
  unknown,  // One that a later release added.
};

// Rules refer to a check by this, never by what it says.
struct CheckId {
  CheckKind kind = CheckKind::unknown;
  std::string label;  // Tells calls and tests apart, and unknown checks.

  bool operator==(const CheckId&) const = default;
};

CheckId id_of(const TestConfig& test);
// Evidence stores this name, so it never changes: "symbols", "call: rocblas", "test: selftest".
std::string to_string(const CheckId& id);
CheckId parse_check_id(const std::string& name);

struct Check {
  CheckId id;
  Level level = Level::static_checks;
  Outcome outcome = Outcome::passed;
  std::string summary;  // One line: why it did not pass, or what it covered.
  std::vector<Diagnostic> findings;
  double seconds = 0;
  std::map<std::string, double> metrics;
  std::map<std::string, double> baselines;  // What the metrics were held against.
  std::string log;                          // Relative to the evidence folder.
  std::string target;                       // At the dispatch level: the GPU that the stand-in was.
  TestDefinition definition;                // Of a test.
  bool is_reused = false;                   // A library call that had passed with the very same files.
  std::vector<std::string> command;         // What repeats it under `rockpack run`. It is never stored.

  std::string name() const { return to_string(id); }
};

// "symbols passed: 12 imports"
std::string describe(const Check& check);
bool any_failed(const std::vector<Check>& checks);

struct DeviceEvidence {
  // As the runtime reported it or, if it failed before that, as the driver did. Empty if there was no GPU.
  std::string target;
  std::string name;
  std::string driver_version;
  std::string runtime_version;
  bool hardware = false;  // Otherwise emulated.
};

// "gfx942 (hardware)"; empty if there was no GPU.
std::string describe(const DeviceEvidence& device);

// A library call that was left out on purpose, and so is no check.
struct LeftOutCall {
  std::string call;
  Level level = Level::dispatch;
  std::string target;
  std::string reason;
};

// SHA-256 by archive name.
using Digests = std::map<std::string, std::string>;

struct Evidence {
  std::string file;  // The archive's name.
  std::string sha256;
  std::string name;
  std::string format;
  std::string time;                    // UTC to the microsecond, so that it sorts as text.
  Level level = Level::static_checks;  // The highest that was asked for.
  GpuSpec gpu;                         // What the gpu level was asked for, if anything.
  DeviceEvidence device;
  std::vector<Check> checks;
  std::vector<LeftOutCall> left_out;
  // "landlock", or "none: " and the reason. Empty if nothing ran that the host was to be hidden from.
  std::string isolation;
  Digests siblings;                  // The dist's packages that were installed as its dependencies.
  std::vector<std::string> waivers;  // The names of those that were in force.
};

// The worst outcome among the checks of one level; not_run if it has none.
Outcome outcome_of(const Evidence& evidence, Level level);
// The first check that has that outcome; null if the level has none.
const Check* worst_check(const Evidence& evidence, Level level);
// Null if the run did not make it. A test that is only renamed is the same check.
const Check* find_check(const Evidence& evidence, const Check& like);
// Whether the run passed a check that an earlier one made, or left it out on purpose.
bool settles(const Evidence& run, const Check& earlier);
// Each once. These are all the targets that the dispatch level tried, with whatever outcome.
std::vector<std::string> dispatch_targets(const Evidence& run);
// The worst outcome among the dispatch level's checks for one of them; null if it has none.
const Check* worst_dispatch_check(const Evidence& run, const std::string& target);
// The first of these archives that the run did not have with these bytes, or "".
std::string first_untested(const Evidence& run, const Digests& siblings);
// Oldest first, and each once.
void sort_evidence(std::vector<Evidence>& evidence);
// Whether two runs asked the same of the same files on the same kind of device, with the same outcomes.
bool repeats(const Evidence& one, const Evidence& other);
// Sorts them, and keeps only the last of those that repeat each other. The gate decides the same from that.
void drop_repeats(std::vector<Evidence>& evidence);

}  // namespace rockpack
