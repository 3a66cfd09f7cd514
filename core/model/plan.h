// Everything that is decided about the artifacts of a build before any of them is written.
#pragma once

#include "base/graph_walk.h"
#include "core/model/evidence.h"
#include "core/model/package.h"
#include "core/model/record.h"
#include "core/model/variant.h"

namespace rockpack {

// One package, in one format, for one set of GPUs.
struct Plan : Package {
  std::string file;          // Relative to the dist, or to its GPU folder.
  std::string channel_file;  // Relative to the channel, or to its GPU folder.
  std::string pin;           // The requirement by which a sibling asks for exactly this build.
  // The format's plugin returned these two when it planned, and gets them back unchanged when it writes.
  std::string glibc;
  std::string format_state;

  std::shared_ptr<const Variant> variant;
  PackageId package{};
  std::vector<ArtifactId> siblings;  // Those that it depends on directly.

  const Payload& payload() const { return variant->graph()[package]; }
  // Relative to the dist.
  fs::path path() const { return fs::path(variant->gpu_folder()) / file; }
};

using Plans = IdTable<ArtifactId, Plan>;

// The siblings that a plan needs, and theirs, the nearest first.
inline std::vector<ArtifactId> all_siblings(const Plans& plans, ArtifactId id) {
  return reachable_from(id, [&](ArtifactId each) { return plans[each].siblings; });
}

// With --split-gpus, these find the host package that a plan was split from, and the plans that were split
// from a host package. Shared packages count as device packages here.
std::optional<ArtifactId> host_of(const Plans& plans, ArtifactId id);
std::vector<ArtifactId> device_packages_of(const Plans& plans, ArtifactId host);

// What the static checks found in one plan.
struct PlanFindings {
  PackageFacts facts;
  std::shared_ptr<const Terms> terms;
  std::vector<Check> checks;
  std::optional<Failure> failure;  // Why it is not to be written.
};

using Findings = IdTable<ArtifactId, PlanFindings>;

}  // namespace rockpack
