// Made-up records and evidence, for the gate.
#pragma once

#include "core/gate/gate.h"

namespace rockpack {

inline ArtifactRecord sample_record(const std::string& name, std::vector<std::string> gpus = {},
                                    Role role = Role::application) {
  return {.name = name,
          .file = name + ".pkg",
          .archive = {.sha256 = "digest of " + name},
          .role = role,
          .facts = {.gpu_route = gpus.empty() ? GpuRoute::none : GpuRoute::link},
          .gpus = std::move(gpus)};
}

// Adds a pass at the dispatch level for each target.
inline Evidence with_dispatch(Evidence run, const std::vector<std::string>& targets) {
  for (const std::string& target : targets)
    run.checks.push_back({.id = {CheckKind::start}, .level = Level::dispatch, .target = target});
  return run;
}

// A later call gives a later run. It passed up to the load level or, given a device, on that hardware.
inline Evidence passing_run(const ArtifactRecord& record, const std::string& device = "",
                            const std::vector<TestConfig>& tests = {}, const Digests& siblings = {}) {
  static int clock = 1'000'000;
  Evidence run{
      .sha256 = record.archive.sha256,
      .time = std::to_string(++clock),
      .gpu = device.empty() ? GpuSpec() : GpuSpec::of_target(device),
      .device = {.target = device, .hardware = true},
      .checks = {{{CheckKind::symbols}, Level::static_checks}, {{CheckKind::libraries_load}, Level::load}}};
  if (!device.empty()) run.checks.push_back({{CheckKind::kernel}, Level::gpu});
  run.siblings = siblings;
  for (const TestConfig& test : tests)
    if (!test.needs_gpu() || !device.empty()) run.checks.push_back({id_of(test), test.level});
  return run;
}

}  // namespace rockpack
