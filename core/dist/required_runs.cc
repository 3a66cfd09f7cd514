#include "core/dist/required_runs.h"

#include <algorithm>

#include "base/text.h"
#include "core/config/test_packages.h"
#include "core/rocm/gpus.h"

namespace rockpack {
namespace {

// The config's test takes the place of a promised one of its name, unless it asks for less.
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

// With no HIP, only a build for NVIDIA's GPUs needs a run.
std::vector<std::string> gpus_for(const ArtifactRecord& record, bool may_use_hip) {
  std::vector<std::string> gpus = record.gpus;
  if (!may_use_hip) std::erase_if(gpus, [](const std::string& gpu) { return !is_nvidia(gpu); });
  if (may_use_hip && gpus.empty()) gpus.emplace_back(any_gpu);
  return gpus;
}

// A host's tests run with each of its device packages.
bool is_for(const TestConfig& test, const ArtifactRecord& record) {
  return names_package(test, record.name) || (!record.host.empty() && names_package(test, record.host));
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
    if (manifest[id].needs_device_package()) continue;
    ArtifactRuns& runs = required[id];
    for (const TestConfig& test : config.verify.tests)
      if (test.packages.empty() ? !serves_application[id] : is_for(test, manifest[id]))
        runs.tests.push_back(test);
    add_promised(manifest[id], runs.tests);
    drop_tests(dropped, runs);
    runs.gpus = std::ranges::any_of(runs.tests, &TestConfig::needs_gpu) ? gpus_for(manifest[id], true)
                                                                        : gpus_used_by(manifest[id]);
    const bool has_dispatch_test = std::ranges::count(runs.tests, Level::dispatch, &TestConfig::level) > 0;
    runs.dispatch = has_dispatch_test ? gpus_for(manifest[id], true) : gpus_used_by(manifest[id]);
    std::erase_if(runs.dispatch, is_nvidia);
  }
}

// A runtime or devel package inherits from the applications that need it. If none does, as is usual for a
// devel package, it inherits from the packages that it comes with.
void add_inheritance(const Manifest& manifest, const std::vector<ArtifactId>& group, RequiredRuns& required) {
  std::map<Role, std::vector<ArtifactId>> run_on_gpus;
  std::map<ArtifactId, std::vector<ArtifactId>> dependents;
  for (const ArtifactId id : group)
    if (!required[id].gpus.empty() || manifest[id].needs_device_package())
      run_on_gpus[manifest[id].role].push_back(id);
  const std::vector<ArtifactId>& applications = run_on_gpus[Role::application];
  for (const ArtifactId application : applications)
    for (const ArtifactId sibling : manifest.all_siblings(application))
      dependents[sibling].push_back(application);

  for (const ArtifactId id : group) {
    const ArtifactRecord& record = manifest[id];
    // No other package's run would include such a test.
    const auto is_own_gpu_test = [&](const TestConfig& test) {
      return test.needs_gpu() && is_for(test, record);
    };
    if (record.role == Role::application || record.needs_device_package() ||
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

std::vector<std::string> gpus_used_by(const ArtifactRecord& record) {
  // What a package would have used is not known if its build failed.
  const bool is_unknown = record.state == ArtifactRecord::State::build_failed && !record.gpus.empty();
  return gpus_for(record, record.uses_hip || !record.device_targets.empty() || is_unknown);
}

GpuSpec required_spec(const std::string& gpu, const ArtifactRecord& record, const Rules& rules) {
  return gpu == any_gpu ? GpuSpec{gpu, record.device_targets} : parse_gpu_specs({gpu}, rules).at(0);
}

}  // namespace rockpack
