// Finds out whether a run still describes the package: its siblings, waivers or tests may have changed since.
// See gpu_verdict.h.
#include <fmt/core.h>

#include "base/lists.h"
#include "base/text.h"
#include "core/config/test_packages.h"
#include "core/gate/gpu_verdict.h"
#include "core/model/gpu.h"

namespace rockpack {
namespace {

std::string verify_command(Level level, const GpuSpec& gpu) {
  const bool names_gpu = level == Level::gpu && !gpu.is_none() && !gpu.is_any();
  return fmt::format("`rockpack verify --level {}{}`", to_string(level),
                     names_gpu ? " --gpu " + gpu.name : "");
}

// The name of a waiver that was in force during the run and that the record no longer has, or "".
std::string withdrawn_waiver(const Evidence& run, const ArtifactRecord& record) {
  if (!record.terms) return "";
  const std::vector<std::string> names = record.terms->waiver_names();
  for (const std::string& name : run.waivers)
    if (std::ranges::count(names, name) == 0) return name;
  return "";
}

std::string changed_keys(const TestDefinition& one, const TestDefinition& other) {
  std::vector<std::string> keys;
  for (const TestDefinition* each : {&one, &other})
    for (const auto& [key, digest] : *each)
      if (!one.contains(key) || !other.contains(key) || one.at(key) != other.at(key))
        add_once(keys, "`" + key + "`");
  return join(keys, " and ");
}

// The record that now takes the place of `file`, in the same root and format as `id`: the archive of that
// name, or else another version of its package.
const ArtifactRecord* successor_of(const std::string& file, const Manifest& manifest, ArtifactId id) {
  const ArtifactRecord* found = nullptr;
  for (const ArtifactRecord& other : manifest) {
    if (other.root != manifest[id].root || other.format != manifest[id].format || !other.has_file()) continue;
    if (other.file_name() == file) return &other;
    if (is_archive_of(file, other.name)) found = &other;
  }
  return found;
}

}  // namespace

std::string changed_sibling(const Evidence& run, const Manifest& manifest, ArtifactId id) {
  // A failed run that names no siblings always counts, since its failure cannot be blamed on one.
  if (run.sha256 != manifest[id].archive.sha256 || (run.siblings.empty() && any_failed(run.checks)))
    return "";
  Digests now = manifest.sibling_digests(id);
  // The run may also have installed a package of the dist that the record requires only by name, because
  // another build made it. Such a package must not have changed either.
  for (const auto& [file, digest] : run.siblings)
    if (const ArtifactRecord* other = now.contains(file) ? nullptr : successor_of(file, manifest, id))
      now.emplace(other->file_name(), other->archive.sha256);
  return first_untested(run, now);
}

void void_if_outdated(Evidence& run, const Manifest& manifest, ArtifactId id) {
  const std::string sibling = changed_sibling(run, manifest, id);
  const std::string waiver = withdrawn_waiver(run, manifest[id]);
  if (sibling.empty() && waiver.empty()) return;
  const std::string change = sibling.empty()
                                 ? fmt::format("it ran under `{}`, which the build no longer has", waiver)
                                 : sibling + " was built again after the run";
  Level reached = Level::static_checks;
  for (const Check& check : run.checks) reached = std::max(reached, check.level);
  for (Check& check : run.checks) {
    if (sibling.empty() && is_failure(check.outcome)) continue;
    check = {.id = {CheckKind::dependencies},
             .level = check.level,
             .outcome = Outcome::not_run,
             .summary = fmt::format("{}: run {} again", change, verify_command(reached, run.gpu)),
             .target = check.target};
  }
  run.left_out.clear();
}

std::string why_test_is_lacking(const Evidence& run, const TestConfig& test, const std::string& target) {
  std::string changed;
  for (const Check& check : run.checks) {
    // A test that is only renamed keeps its passes.
    const bool is_same = !check.definition.empty() && check.definition == test.definition;
    if ((check.id != id_of(test) && !is_same) || (check.level == test.level && check.target != target))
      continue;
    if (check.level == test.level && check.definition == test.definition) return "";
    changed = changed_keys(check.definition, test.definition);
  }
  const std::string name = to_string(id_of(test));
  if (test.is_promised) {
    return fmt::format("{}: {}; give each job the same config, or drop it with --waive 'test:{}=REASON'",
                       name,
                       changed.empty() ? "it was configured for the build, and did not run"
                                       : "it ran with another " + changed + " than it had for the build",
                       replace_all(replace_all(test.name, "=", "?"), "'", "?"));
  }
  if (changed.empty()) return name + ": skipped, as verify was run without this config";
  return fmt::format("{}: its {} changed after it ran: run {} again", name, changed,
                     verify_command(test.level, run.gpu));
}

}  // namespace rockpack
