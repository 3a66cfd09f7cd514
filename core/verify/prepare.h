// The passes that fill in a workspace, in their order.
#pragma once

#include "core/verify/workspace.h"

namespace rockpack {

// All that the static level needs.
void install_and_describe(Workspace& workspace, const Manifest& manifest, ArtifactId id);
// Adds an interpreter, and the requirements that are installed on this machine.
void make_runnable(Workspace& workspace);
// Adds what the Python environment has, once the load checks have seen the package without it.
void add_for_tests(Workspace& workspace, const Manifest& manifest, bool with_rest_of_dist);

}  // namespace rockpack
