#include "core/check/check.h"

#include <fmt/core.h>

#include <utility>

#include "base/lists.h"
#include "core/check/finding_list.h"
#include "core/check/joined_plans.h"
#include "core/rocm/splitting.h"

namespace rockpack {
namespace {

constexpr std::pair<CheckKind, Check (*)(const SimulatedInstall&)> static_checks[] = {
    {CheckKind::libraries, check_libraries},
    {CheckKind::symbols, check_symbols},
    {CheckKind::opened_by_name, check_opened_by_name},
    {CheckKind::data, check_data},
    {CheckKind::coverage, check_coverage},
    {CheckKind::code_objects, check_code_objects},
    {CheckKind::hip_headers, check_hip_headers},
    {CheckKind::one_runtime, check_one_runtime},
    {CheckKind::cmake_dependencies, check_cmake_dependencies},
    {CheckKind::rpaths, check_rpaths},
    {CheckKind::stacks, check_stacks},
    {CheckKind::build_paths, check_build_paths},
    {CheckKind::platform, check_platform},
    {CheckKind::file_list, check_file_list},
};

StaticSubject subject_of(const Plan& asked, const JoinedPlans& plans) {
  const Plan& plan = plans[plans.subject()];
  const bool is_alone =
      asked.payload().as_host || (asked.payload().as_device && asked.payload().as_device->is_shared);
  StaticSubject subject{.package = &plan,
                        .plan = &plan,
                        .role = plan.payload().role,
                        .gpus = is_alone ? std::vector<GpuSpec>() : asked.variant->gpus(asked.package),
                        .externals = plan.payload().externals,
                        .search_path = plan.payload().search_path,
                        .other_gpus_files = plans.other_gpus_files()};
  for (const ArtifactId sibling : plans.siblings()) {
    const Payload& payload = plans[sibling].payload();
    subject.siblings.push_back(&plans[sibling]);
    append(subject.externals, payload.externals);
    for (const fs::path& folder : payload.search_path.site_packages)
      add_once(subject.search_path.site_packages, folder);
    for (const fs::path& prefix : payload.search_path.conda_prefixes)
      add_once(subject.search_path.conda_prefixes, prefix);
  }
  return subject;
}

// The siblings' failures must already be in `findings`.
std::optional<std::string> failure_of(const Plans& plans, ArtifactId id, const Findings& findings) {
  for (const Check& check : findings[id].checks)
    if (check.outcome == Outcome::failed) return check.name() + ": " + check.summary;
  for (const ArtifactId sibling : plans[id].siblings)
    if (findings[sibling].failure) return "it needs " + plans[sibling].name + ", which failed";
  return std::nullopt;
}

}  // namespace

std::vector<const Package*> StaticSubject::packages() const {
  std::vector<const Package*> all = {package};
  append(all, siblings);
  return all;
}

bool StaticSubject::lacks_device_packages() const {
  return gpus.empty() && (!split_build_of(*package).empty() || has_code_file(*package));
}

std::vector<Check> run_static_checks(const StaticSubject& subject, const Config& config,
                                     Environment& environment) {
  // Resolving the libraries counts towards the first check's time.
  Stopwatch stopwatch;
  const SimulatedInstall install(subject, find_dependency_files(subject, environment), config);
  std::vector<Check> checks;
  for (const auto& [kind, run] : static_checks) {
    Check& check = checks.emplace_back(run(install));
    check.id = {kind};
    check.seconds = std::exchange(stopwatch, {}).seconds();
  }
  return checks;
}

Findings check(const Plans& plans, const Config& config, Environment& environment, Reporter& reporter) {
  const PassTimer timer(reporter, "check");
  Findings findings(plans.size());
  std::vector<Diagnostic> found;
  for (const ArtifactId id : plans.ids()) {
    findings[id].checks =
        run_static_checks(subject_of(plans[id], JoinedPlans(plans, id)), config, environment);
    for (const Check& check : findings[id].checks) {
      append(found, check.findings);
      reporter.detail(fmt::format("{}: {}", plans[id].path().string(), describe(check)));
    }
  }
  for (const ArtifactId id :
       dependencies_first(plans.ids(), [&](ArtifactId each) { return plans[each].siblings; }))
    findings[id].failure = failure_of(plans, id, findings);
  reporter.distinct_diagnostics(found);
  return findings;
}

}  // namespace rockpack
