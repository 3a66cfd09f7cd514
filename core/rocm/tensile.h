// Checks that the kernel folder of rocBLAS, or of another library that uses Tensile, has every file that the
// library would open for a GPU. The folder has indexes, and a lazy index names further files, called parts.
#pragma once

#include <functional>
#include <map>

#include "base/content.h"
#include "core/model/rules.h"

namespace rockpack {

struct TensileFolder {
  std::map<std::string, std::function<Content()>> files;  // By path, which may include subfolders.
  std::vector<std::string> always_opened;                 // Globs of names, with {gpu} for the target.
};

// Globs of the files that this build of the library opens whatever its indexes say. They are found by
// searching its constants for the texts in layout.yaml.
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
