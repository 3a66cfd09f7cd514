// What rocBLAS and its like open in their kernel folder.
#pragma once

#include <functional>
#include <map>

#include "base/content.h"
#include "core/model/rules.h"

namespace rockpack {

struct TensileFolder {
  std::map<std::string, std::function<Content()>> files;  // By path. They may lie in folders of their own.
  std::vector<std::string> always_opened;                 // Globs of names, with {gpu} for the target.
};

// What this build of the library opens whatever its indexes say.
std::vector<std::string> always_opened_by(const Content& library, const std::string& name);

struct TensileGaps {
  bool has_index = false;            // In whatever form.
  bool has_known_index = false;      // Under a name that the rules know, and in the form that goes with it.
  bool has_known_names = false;      // Whether any file is named as Tensile's are.
  std::vector<std::string> missing;  // Names of files.
  std::vector<std::string> damaged;  // Why an index cannot be read.
  std::vector<std::string> unknown;  // Indexes in a form that we do not read.
};

TensileGaps find_tensile_gaps(const TensileFolder& folder, const std::string& gpu_target, const Rules& rules);

}  // namespace rockpack
