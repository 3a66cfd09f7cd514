#include "core/dist/required_runs.h"

#include <algorithm>

#include "base/text.h"
#include "core/config/test_packages.h"
#include "core/rocm/gpus.h"

namespace rockpack {
namespace {

// Adds the tests that the record lists, so that a job with another config cannot skip them. A test of the
// config replaces one of these if it has the same definition, or the same name and at least the same level.
void add_promised(const ArtifactRecord& record, std::vector<TestConfig>& tests) {
  const std::vector<TestConfig> configured = tests;
  for (const TestConfig& promised : record.tests) {
    const auto replaces = [&](const TestConfig& test) {
      return (test.name == promised.name && test.level >= promised.level) ||
             test.definition == promised.definition;
    };
    if (std::ranges::none_of(configured, replaces)) tests.push_back(promised);
  }
}

void drop_tests(const std::vector<std::string>& dropped, ArtifactRuns& runs) {
  for (const std::string& glob : dropped) {
    const auto fits = [&](const TestConfig& test) {
      return test.name == glob || matches_glob(glob, test.name);
    };
    if (std::erase_if(runs.tests, fits) > 0) runs.used_drops.push_back(glob);
  }
}

// A package that reaches no AMD GPU needs a run only if it is built for NVIDIA's.
std::vector<GpuSpec> gpus_for(const ArtifactRecord& record, bool reaches_gpu, const Config& config) {
  std::vector<GpuSpec> gpus = parse_gpu_specs(record.gpus, terms_of(record, config).rules);
  if (!reaches_gpu) std::erase_if(gpus, [](const GpuSpec& gpu) { return !gpu.is_nvidia(); });
  if (reaches_gpu && gpus.empty()) gpus.push_back(GpuSpec::any(record.facts.targets));
  return gpus;
}

// If a build failed, it is not known whether the package would have reached a GPU. It is assumed to if it
// named any.
bool reaches_gpu(const ArtifactRecord& record) {
  return record.facts.gpu_route != GpuRoute::none || (!record.has_file() && !record.gpus.empty());
}

// Whether the test names this package. A test that names a host package is for each of its device packages
// too, since it runs together with them.
bool is_for(const TestConfig& test, const ArtifactRecord& record) {
  return names_package(test, record.name) ||
         (has_host(record.split_role) && names_package(test, record.host));
}

// A test that names no packages is for all of them, except the runtime and devel packages of an application.
void add_tests_and_gpus(const Manifest& manifest, const Config& config,
                        const std::vector<std::string>& dropped, RequiredRuns& required) {
  IdTable<ArtifactId, bool> serves_application(manifest.size());
  for (const ArtifactId id : manifest.ids()) {
    if (manifest[id].role != Role::application) continue;
    for (const ArtifactId sibling : manifest.siblings(id))
      serves_application[sibling] = manifest[sibling].role != Role::application;
  }
  for (const ArtifactId id : manifest.ids()) {
    if (needs_device_package(manifest[id].split_role)) continue;
    ArtifactRuns& runs = required[id];
    for (const TestConfig& test : config.verify.tests)
      if (test.packages.empty() ? !serves_application[id] : is_for(test, manifest[id]))
        runs.tests.push_back(test);
    add_promised(manifest[id], runs.tests);
    drop_tests(dropped, runs);
    const auto gpus_at = [&](Level level) {
      return gpus_for(manifest[id], reaches_gpu(manifest[id]) || runs.has_test_at(level), config);
    };
    runs.gpus = gpus_at(Level::gpu);
    runs.dispatch = gpus_at(Level::dispatch);
    std::erase_if(runs.dispatch, [](const GpuSpec& gpu) { return gpu.is_nvidia(); });
  }
}

// A runtime or devel package inherits the GPU verdicts of the applications that need it. If none does, as is
// usual for a devel package, it inherits from all the applications of its group. A devel package in a group
// with no application inherits from the runtime packages.
void add_inheritance(const Manifest& manifest, const std::vector<ArtifactId>& group, RequiredRuns& required) {
  std::map<Role, std::vector<ArtifactId>> run_on_gpus;
  std::map<ArtifactId, std::vector<ArtifactId>> dependents;
  for (const ArtifactId id : group)
    if (!required[id].gpus.empty() || needs_device_package(manifest[id].split_role))
      run_on_gpus[manifest[id].role].push_back(id);
  const std::vector<ArtifactId>& applications = run_on_gpus[Role::application];
  for (const ArtifactId application : applications)
    for (const ArtifactId sibling : manifest.all_siblings(application))
      dependents[sibling].push_back(application);

  for (const ArtifactId id : group) {
    const ArtifactRecord& record = manifest[id];
    // A package that a GPU test names inherits nothing, because no other package's run would include that
    // test.
    const auto is_own_gpu_test = [&](const TestConfig& test) {
      return test.needs_gpu() && is_for(test, record);
    };
    if (record.role == Role::application || needs_device_package(record.split_role) ||
        std::ranges::any_of(required[id].tests, is_own_gpu_test))
      continue;
    std::vector<ArtifactId>& sources = required[id].inherits_from = dependents[id];
    if (sources.empty()) sources = applications;
    if (sources.empty() && record.role == Role::devel) sources = run_on_gpus[Role::runtime];
  }
}

}  // namespace

RequiredRuns required_runs(const Manifest& manifest, const Config& config,
                           const std::vector<std::string>& dropped) {
  RequiredRuns required(manifest.size());
  add_tests_and_gpus(manifest, config, dropped, required);
  for (const std::vector<ArtifactId>& group : manifest.groups()) add_inheritance(manifest, group, required);
  return required;
}

bool ArtifactRuns::has_test_at(Level level) const {
  return std::ranges::count(tests, level, &TestConfig::level) > 0;
}

bool needs_gpu_runs(const ArtifactRecord& record) {
  return reaches_gpu(record) || std::ranges::any_of(record.gpus, is_nvidia);
}

}  // namespace rockpack
