#pragma once

#include "base/reporter.h"
#include "core/config/config.h"
#include "core/model/variant.h"
#include "formats/write_settings.h"

namespace rockpack {

// A package's files with device code. Those that lack one of the GPUs are left out of this list and so stay
// whole, which lets the coverage check say what they do have.
std::vector<FileId> files_without_holes(const PackageGraph& graph, PackageId package,
                                        const std::vector<std::string>& targets, const Config& config);

// A library or a program may be imported or linked against whatever its GPUs, so it stays. The exception is
// one that a ROCm library picks by the GPU's name.
bool can_be_dropped(const StagedFile& file);

// For each set, finds the files that are only for other GPUs, and thins those that are also for these. Warns
// of a file that has to stay whole. With no GPUs, everything stays. Throws if compressed code that stays is
// damaged.
std::vector<GpuFilter> select_gpus(const PackageGraph& graph, const std::vector<std::optional<GpuSpec>>& sets,
                                   const Config& config, const WriteSettings& settings,
                                   Diagnostics& diagnostics, Reporter& reporter);

}  // namespace rockpack
