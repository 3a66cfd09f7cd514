#include "core/model/evidence.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/lists.h"
#include "core/model/verdict.h"

namespace rockpack {
namespace {

// Evidence stores these prefixes and names, so they cannot change. Each is also a heading in
// docs/reference/checks.md, which errors point to.
constexpr std::pair<CheckKind, std::string_view> prefixes[] = {{CheckKind::call, "call: "},
                                                               {CheckKind::test, "test: "}};

constexpr std::pair<CheckKind, std::string_view> stored_names[] = {
    {CheckKind::libraries, "libraries"},
    {CheckKind::symbols, "symbols"},
    {CheckKind::opened_by_name, "opened by name"},
    {CheckKind::data, "data"},
    {CheckKind::coverage, "coverage"},
    {CheckKind::code_objects, "code objects"},
    {CheckKind::hip_headers, "hip headers"},
    {CheckKind::one_runtime, "one runtime"},
    {CheckKind::rpaths, "rpaths"},
    {CheckKind::stacks, "stacks"},
    {CheckKind::build_paths, "build paths"},
    {CheckKind::cmake_dependencies, "cmake dependencies"},
    {CheckKind::platform, "platform"},
    {CheckKind::file_list, "file list"},
    {CheckKind::dependencies, "dependencies"},
    {CheckKind::install, "install"},
    {CheckKind::libraries_load, "libraries load"},
    {CheckKind::imports, "imports"},
    {CheckKind::programs, "programs"},
    {CheckKind::mappings, "mappings"},
    {CheckKind::kernels, "kernels"},
    {CheckKind::device, "device"},
    {CheckKind::kernel, "kernel"},
    {CheckKind::device_code, "device code"},
    {CheckKind::start, "start"},
    {CheckKind::code_loads, "code loads"},
    {CheckKind::machine, "machine"},
};

// The verdicts as they are stored, in the order of the enum.
constexpr std::array names{"passed",  "not_required", "superseded", "waived",  "held",
                           "not_run", "timed_out",    "failed",     "changed", "build_failed"};

}  // namespace

std::string to_string(Outcome outcome) {
  constexpr std::array names = {"passed", "not run", "timed out", "failed"};
  return names.at(static_cast<size_t>(outcome));
}

bool is_failure(Outcome outcome) { return outcome >= Outcome::timed_out; }

CheckId id_of(const TestConfig& test) { return {CheckKind::test, test.name}; }

std::string to_string(const CheckId& id) {
  for (const auto& [kind, name] : stored_names)
    if (kind == id.kind) return std::string(name);
  for (const auto& [kind, prefix] : prefixes)
    if (kind == id.kind) return std::string(prefix) + id.label;
  return id.label;
}

CheckId parse_check_id(const std::string& name) {
  for (const auto& [kind, stored] : stored_names)
    if (stored == name) return {kind};
  for (const auto& [kind, prefix] : prefixes)
    if (name.starts_with(prefix)) return {kind, name.substr(prefix.size())};
  return {CheckKind::unknown, name};
}

std::string describe(const Check& check) {
  return check.name() + " " + to_string(check.outcome) + (check.summary.empty() ? "" : ": " + check.summary);
}

bool any_failed(const std::vector<Check>& checks) {
  return std::ranges::any_of(checks, is_failure, &Check::outcome);
}

std::string describe(const DeviceEvidence& device) {
  return device.target.empty() ? "" : device.target + (device.hardware ? " (hardware)" : " (emulated)");
}

const Check* worst_check(const Evidence& evidence, Level level) {
  const Check* worst = nullptr;
  for (const Check& check : evidence.checks)
    if (check.level == level && (worst == nullptr || check.outcome > worst->outcome)) worst = &check;
  return worst;
}

Outcome outcome_of(const Evidence& evidence, Level level) {
  const Check* worst = worst_check(evidence, level);
  return worst == nullptr ? Outcome::not_run : worst->outcome;
}

const Check* find_check(const Evidence& evidence, const Check& like) {
  const Check* renamed = nullptr;
  for (const Check& check : evidence.checks) {
    if (check.level != like.level || check.target != like.target) continue;
    if (check.id == like.id) return &check;
    if (!like.definition.empty() && check.definition == like.definition) renamed = &check;
  }
  return renamed;
}

bool settles(const Evidence& run, const Check& earlier) {
  if (const Check* check = find_check(run, earlier)) return check->outcome == Outcome::passed;
  return std::ranges::any_of(run.left_out, [&](const LeftOutCall& each) {
    return earlier.id == CheckId{CheckKind::call, each.call} && each.level == earlier.level &&
           each.target == earlier.target;
  });
}

std::vector<std::string> dispatch_targets(const Evidence& run) {
  std::vector<std::string> targets;
  for (const Check& check : run.checks)
    if (check.level == Level::dispatch) add_once(targets, check.target);
  return targets;
}

const Check* worst_dispatch_check(const Evidence& run, const std::string& target) {
  const Check* worst = nullptr;
  for (const Check& check : run.checks)
    if (check.level == Level::dispatch && check.target == target &&
        (worst == nullptr || check.outcome > worst->outcome))
      worst = &check;
  return worst;
}

std::string first_untested(const Evidence& run, const Digests& siblings) {
  for (const auto& [file, digest] : siblings)
    if (const auto tested = run.siblings.find(file); tested == run.siblings.end() || tested->second != digest)
      return file;
  return "";
}

void sort_evidence(std::vector<Evidence>& evidence) {
  const auto identity = [](const Evidence& run) {
    return std::pair(std::tie(run.time, run.sha256, run.gpu.name, run.device.target), any_failed(run.checks));
  };
  std::ranges::stable_sort(evidence, {}, identity);
  evidence.erase(std::ranges::unique(evidence, {}, identity).begin(), evidence.end());
}

bool repeats(const Evidence& one, const Evidence& other) {
  const auto setting = [](const Evidence& run) {
    return std::tie(run.sha256, run.siblings, run.waivers, run.level, run.gpu, run.device.target,
                    run.device.hardware);
  };
  const auto result = [](const Check& check) {
    return std::tie(check.id, check.level, check.target, check.outcome, check.definition);
  };
  const auto call = [](const LeftOutCall& each) { return std::tie(each.call, each.level, each.target); };
  return setting(one) == setting(other) && std::ranges::equal(one.checks, other.checks, {}, result, result) &&
         std::ranges::equal(one.left_out, other.left_out, {}, call, call);
}

void drop_repeats(std::vector<Evidence>& evidence) {
  sort_evidence(evidence);
  std::vector<Evidence> kept;
  for (Evidence& run : evidence) {
    std::erase_if(kept, [&](const Evidence& earlier) { return repeats(earlier, run); });
    kept.push_back(std::move(run));
  }
  evidence = std::move(kept);
}

std::string to_string(Verdict verdict) { return names.at(static_cast<size_t>(verdict)); }

Verdict parse_verdict(const std::string& name) {
  const auto* found = std::ranges::find(names, name);
  return found == names.end() ? Verdict::held : static_cast<Verdict>(found - names.begin());
}

std::string to_string(const Excused& excused) {
  if (excused.kind == Excused::Kind::growth) return "growth";
  return (excused.kind == Excused::Kind::test ? "test:" : "") + excused.name;
}

bool Judgement::released() const {
  return std::ranges::all_of(verdicts,
                             [](const GpuVerdict& each) { return each.verdict <= Verdict::waived; });
}

}  // namespace rockpack
