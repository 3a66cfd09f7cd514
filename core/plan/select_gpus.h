// Applies --gpu: works out which files are dropped because they serve only other GPUs, and which are thinned.
#pragma once

#include "base/reporter.h"
#include "core/config/config.h"
#include "core/model/variant.h"
#include "formats/write_settings.h"

namespace rockpack {

// Returns the package's files that have device code, except those with a hole for one of `targets`. Leaving
// those out keeps them whole, so that the coverage check can say which GPUs they do have.
std::vector<FileId> files_without_holes(const PackageGraph& graph, PackageId package,
                                        const std::vector<std::string>& targets, const Config& config);

// Whether a file may be left out when it has code for none of the package's GPUs. A library or a program
// stays, since something may import it or link to it all the same. The exception is a library that a ROCm
// library picks by the GPU's name.
bool can_be_dropped(const StagedFile& file);

// Returns a filter for each set of GPUs. It drops the files that are only for other GPUs, and thins those
// that have code for both these and others. Warns of a file that has to stay whole. With no GPUs, everything
// stays. Throws if compressed code that stays is damaged.
std::vector<GpuFilter> select_gpus(const PackageGraph& graph, const std::vector<std::optional<GpuSpec>>& sets,
                                   const Config& config, const WriteSettings& settings,
                                   Diagnostics& diagnostics, Reporter& reporter);

}  // namespace rockpack
