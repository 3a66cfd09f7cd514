#pragma once

#include "formats/zip/output.h"
#include "formats/zip/writer.h"

namespace rockpack {

// Appends `entries` to `output`, working on all threads and in bounded memory.
std::vector<std::string> pack_zip_batch(const std::vector<ZipEntry>& entries, const WriteSettings& settings,
                                        ZipOutput& output);

}  // namespace rockpack
