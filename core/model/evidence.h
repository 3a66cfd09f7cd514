// Evidence is what one run of `verify` found: the outcome of each check on one archive. It holds the digests
// of the archive and of the siblings that were installed with it, so it counts for those bytes only. The gate
// decides from it whether a package may be published.
#pragma once

#include "base/error.h"
#include "core/model/gpu.h"
#include "core/model/settings.h"

namespace rockpack {

// The order is from best to worst, and comparisons rely on it.
enum class Outcome { passed, not_run, timed_out, failed };

std::string to_string(Outcome outcome);
bool is_failure(Outcome outcome);

// Each kind needs a name in evidence.cc, and an entry under that name in docs/reference/checks.md.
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
  machine,  // Never passes. It records that this machine kept another check from running.
  call,     // A call into one of ROCm's libraries.
  test,     // A test from the config.
  unknown,  // A check in evidence that a later release of rockpack wrote.
};

// Code that treats a check specially finds it by this id, never by the wording of its messages.
struct CheckId {
  CheckKind kind = CheckKind::unknown;
  std::string label;  // The name of the call, the test or the unknown check. Empty for other kinds.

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
  std::map<std::string, double> baselines;  // The earlier values that the metrics were compared with.
  std::string log;                          // Relative to the evidence folder.
  std::string target;                       // At the dispatch level, the target of the stand-in GPU.
  TestDefinition definition;                // For a test, the digests of its settings.
  bool is_reused = false;                   // The call was not made, since it had passed with the same files.
  std::vector<std::string> command;         // Repeats the check under `rockpack run`. It is never stored.

  std::string name() const { return to_string(id); }
};

// Returns a line such as "symbols passed: 12 imports".
std::string describe(const Check& check);
bool any_failed(const std::vector<Check>& checks);

struct DeviceEvidence {
  // The GPU's target as the runtime reported it, or as the driver did if the runtime failed first. It is
  // empty if there was no GPU.
  std::string target;
  std::string name;
  std::string driver_version;
  std::string runtime_version;
  bool hardware = false;  // False for an emulated GPU.
};

// "gfx942 (hardware)"; empty if there was no GPU.
std::string describe(const DeviceEvidence& device);

// A library call that was left out on purpose. It has no outcome, so it is listed apart from the checks.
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
  Level level = Level::static_checks;  // The highest level that was asked for.
  GpuSpec gpu;                         // The GPU that the gpu level was asked to run on, if any.
  DeviceEvidence device;
  std::vector<Check> checks;
  std::vector<LeftOutCall> left_out;
  // How this machine's files were hidden from the package: "landlock", or "none: " and the reason. It is
  // empty if nothing ran that needed isolation.
  std::string isolation;
  Digests siblings;                  // The dist's packages that were installed as its dependencies.
  std::vector<std::string> waivers;  // The names of the waivers that were in force.
};

// The worst outcome among the checks of one level; not_run if it has none.
Outcome outcome_of(const Evidence& evidence, Level level);
// The first check that has that outcome; null if the level has none.
const Check* worst_check(const Evidence& evidence, Level level);
// Finds the run's check with the same id, level and target, or returns null. A test that was renamed and is
// otherwise unchanged counts as the same check.
const Check* find_check(const Evidence& evidence, const Check& like);
// Whether the run passed a check that an earlier one made, or left it out on purpose.
bool settles(const Evidence& run, const Check& earlier);
// Lists each target that the dispatch level tried, whatever the outcome.
std::vector<std::string> dispatch_targets(const Evidence& run);
// The dispatch check with the worst outcome for this target; null if the target was not tried.
const Check* worst_dispatch_check(const Evidence& run, const std::string& target);
// Returns the name of the first of `siblings` that the run did not install, or installed with another digest.
// Returns "" if the run had them all.
std::string first_untested(const Evidence& run, const Digests& siblings);
// Sorts the runs from oldest to newest, and removes copies of the same run.
void sort_evidence(std::vector<Evidence>& evidence);
// Whether two runs made the same checks on the same files and the same kind of device, with the same
// outcomes.
bool repeats(const Evidence& one, const Evidence& other);
// Sorts the runs, and keeps only the newest of any that repeat each other. This changes no verdict of the
// gate.
void drop_repeats(std::vector<Evidence>& evidence);

}  // namespace rockpack
