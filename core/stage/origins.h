#pragma once

#include "core/stage/conda_meta.h"

namespace rockpack {

// Finds where the files that are not the user's own came from, for their licences and the SBOM: conda-meta,
// then dpkg, then a share/doc beside the library's folder.
void attach_origins(Payload& payload, CondaPackages& conda, const Rules& rules);

}  // namespace rockpack
