// Decides which packages may go out. It reads no files: records and evidence come in, verdicts go out.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/dist/dist.h"
#include "core/model/evidence.h"

namespace rockpack {

// The GPU of a package that uses HIP and names none, and of one that does not use HIP.
inline constexpr const char* any_gpu = "any";
inline constexpr const char* no_gpu = "none";

// From best to worst. The first four let a package out.
enum class Verdict {
  passed,
  not_required,
  superseded,
  waived,
  held,  // For the sake of another package or GPU.
  not_run,
  timed_out,
  failed,
  changed,
  build_failed,
};

std::string to_string(Verdict verdict);

struct GatePolicy {
  ChannelConfig channel;
  std::map<std::string, std::string> waivers;  // GPU to reason.
  std::map<std::string, std::string> supersessions;
};

struct Candidate {
  ArtifactRecord record;
  // Oldest first. A run for another digest is one that the package inherits, and counts for its GPU only.
  std::vector<Evidence> evidence;
  bool has_stale_evidence = false;  // There is evidence for its name and other bytes.
  std::string damage;               // How its file differs from the record, if it does.
};

// One package on one GPU entry.
struct GpuVerdict {
  std::string gpu;
  Verdict verdict = Verdict::passed;
  std::string reason;
};

struct Judgement {
  std::vector<GpuVerdict> cells;
  // Those of the policy's that it rests on.
  std::map<std::string, std::string> waivers;
  std::map<std::string, std::string> supersessions;

  bool released() const;
};

// The entries that a package needs a verdict for: `no_gpu` if it needs none.
std::vector<std::string> gated_gpus(const ArtifactRecord& record);

// One judgement for each candidate, in their order.
std::vector<Judgement> judge(const std::vector<Candidate>& candidates, const GatePolicy& policy,
                             const Config& config);

}  // namespace rockpack
