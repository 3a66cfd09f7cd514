#include "base/own_version.h"

namespace rockpack {

std::string_view rockpack_version() { return ROCKPACK_VERSION; }

}  // namespace rockpack
