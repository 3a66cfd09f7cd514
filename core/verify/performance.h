// Performance checks: a test's numbers against the best that it has had on the same kind of GPU.
#pragma once

#include "core/model/evidence.h"

namespace rockpack {

// Takes the metrics from lines such as "NAME: 1.5" or "NAME=1.5" in `output`, and fails `check` for each
// that is absent or too much worse. `run` says which package and device this is.
void judge_metrics(const std::vector<Metric>& metrics, const std::string& output, const Evidence& run,
                   const std::vector<Evidence>& baselines, Check& check);

}  // namespace rockpack
