#include "core/check/check.h"

#include <fmt/core.h>

#include <set>

#include "base/lists.h"
#include "core/check/finding_list.h"
#include "core/check/joined_plans.h"
#include "core/check/manual_pointer.h"

namespace rockpack {
namespace {

constexpr std::pair<CheckKind, StaticCheck*> static_checks[] = {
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

PlanFindings check_plan(const Plans& plans, ArtifactId id, const std::shared_ptr<const Terms>& terms,
                        const Config& config, Environment& environment) {
  const Plan& asked = plans[id];
  const JoinedPlans joined(plans, id);
  const Plan& plan = joined[joined.subject()];
  Subject subject{
      .package = &plan,
      .plan = &plan,
      .terms = terms,
      .role = plan.payload().role,
      .gpus = needs_device_package(asked.payload().split_role) ? std::vector<GpuSpec>() : asked.gpus,
      .externals = plan.payload().externals,
      .found_in = plan.payload().search_path,
      .rocm = config.rocm,
      .other_gpus_files = joined.other_gpus_files()};
  for (const ArtifactId sibling : joined.siblings()) {
    const Payload& payload = joined[sibling].payload();
    subject.siblings.push_back(&joined[sibling]);
    append(subject.externals, payload.externals);
    for (const fs::path& folder : payload.search_path.site_packages)
      add_once(subject.found_in.site_packages, folder);
    for (const fs::path& prefix : payload.search_path.conda_prefixes)
      add_once(subject.found_in.conda_prefixes, prefix);
  }
  const std::unique_ptr<const SimulatedInstall> described = describe(std::move(subject), environment);
  return {described->facts, terms, run_static_checks(*described)};
}

// A package that is built for GPUs but reaches none has usually fallen back to the CPU by mistake. This
// returns the reason why it is intended here, or "" if there is none. One good reason is that another
// application of the build has the GPU code. A build of the same package for another Python does not count as
// that, and nor does a package of ROCm itself.
std::string why_it_needs_no_gpu(const Plans& plans, ArtifactId id, const Findings& findings) {
  const PackageConfig& own = plans[id].payload().config;
  if (plans[id].gpus.empty() || findings[id].facts.gpu_route != GpuRoute::none) return "";
  if (own.gpus) return own.gpus->empty() ? "its `gpus` is empty" : "";
  for (const ArtifactId other : plans.ids()) {
    const Payload& payload = plans[other].payload();
    if (findings[other].facts.gpu_route != GpuRoute::none && payload.role == Role::application &&
        !has_host(payload.split_role) && payload.config.name != own.name)
      return "the build's GPU code is in " + payload.config.name;
  }
  return "";
}

// The siblings' failures must already be in `findings`.
std::optional<Failure> failure_of(const Plans& plans, ArtifactId id, const Findings& findings) {
  for (const Check& check : findings[id].checks)
    if (check.outcome == Outcome::failed)
      return Failure{Failure::Cause::check, check.name() + ": " + check.summary};
  for (const ArtifactId sibling : plans[id].siblings)
    if (findings[sibling].failure)
      return Failure{Failure::Cause::sibling, "it needs " + plans[sibling].name + ", which failed"};
  return std::nullopt;
}

// Shows the findings check by check, so that each check's entry in the manual comes after all of its errors.
// A finding that several formats or Pythons share is shown once.
void report_findings(const Findings& findings, Reporter& reporter) {
  ManualPointer manual(reporter);
  std::set<std::string> shown;
  for (size_t index = 0; index < std::size(static_checks); ++index) {
    for (const PlanFindings& found : findings)
      for (const Diagnostic& finding : found.checks[index].findings)
        if (shown.insert(to_text(finding)).second) reporter.diagnostic(finding);
    for (const PlanFindings& found : findings)
      if (is_failure(found.checks[index].outcome)) manual.follow(found.checks[index]);
  }
}

}  // namespace

std::vector<Check> run_static_checks(const SimulatedInstall& described) {
  std::vector<Check> checks;
  for (const auto& [kind, run] : static_checks) {
    const Stopwatch stopwatch;
    FindingList findings(kind, described.terms);
    checks.push_back(findings.finish(run(described, findings)));
    checks.back().seconds = stopwatch.seconds();
  }
  return checks;
}

Findings check(const Plans& plans, const Config& config, Environment& environment, Reporter& reporter) {
  const PassTimer timer(reporter, "check");
  Findings findings;
  for (const ArtifactId id : plans.ids()) {
    const auto terms = std::make_shared<const Terms>(config.terms_for(plans[id].payload().config));
    findings.add(check_plan(plans, id, terms, config, environment));
    // That the code mentions a GPU library only suggests that it uses a GPU. If the author has said with
    // `gpus: []` that it does not, the author is believed.
    PackageFacts& facts = findings[id].facts;
    if (facts.gpu_route == GpuRoute::opened_name && plans[id].gpus.empty() &&
        plans[id].payload().config.gpus) {
      facts.gpu_route = GpuRoute::none;
      std::erase_if(facts.machine_needs,
                    [](const MachineNeed& need) { return need.kind == MachineNeed::Kind::driver; });
    }
  }
  for (const ArtifactId id :
       dependencies_first(plans.ids(), [&](ArtifactId each) { return plans[each].siblings; })) {
    // The reason is stored as a waiver, so that a later job, which has only the dist, comes to the same
    // result.
    if (const std::string reason = why_it_needs_no_gpu(plans, id, findings); !reason.empty()) {
      const auto terms = std::make_shared<Terms>(*findings[id].terms);
      terms->waivers.push_back({.subject = "*", .check = "coverage", .reason = reason});
      findings[id] = check_plan(plans, id, terms, config, environment);
    }
    findings[id].failure = failure_of(plans, id, findings);
    for (const Check& check : findings[id].checks) {
      reporter.detail(fmt::format("{}: {}", plans[id].path().string(), describe(check)));
    }
  }
  report_findings(findings, reporter);
  return findings;
}

}  // namespace rockpack
