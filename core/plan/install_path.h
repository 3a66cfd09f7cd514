#pragma once

#include "core/model/plan.h"

namespace rockpack {

// Where a plan has, or would have, a file or a folder of this area. A format places files, not folders, and
// --gpu may have emptied the folder. So it is found from the nearest file of its area that kept its path.
std::optional<std::string> install_path_of(Area area, const std::string& path, const Plan& plan);

// The way from the folder of one install path to another.
std::string path_between(const std::string& file, const std::string& target);

}  // namespace rockpack
