// The last step of `pull`: hands the files that it has checked to uv, pip or micromamba.
#pragma once

#include "base/reporter.h"
#include "core/channel/checkout.h"

namespace rockpack {

struct TargetEnvironment {
  fs::path prefix;        // It is made if it does not exist.
  fs::path base_python;   // The Python that makes a new virtual environment; empty for python3.
  std::string installer;  // Empty to choose by the format and by what is on PATH.

  // The kinds of package that can go there, the best first.
  std::vector<DependencyKind> kinds() const;
  // The environment's Python or, for a new one, the Python that would make it. Empty if there is none.
  fs::path python() const;
};

// These first install `requirements` from the installer's own indexes, where rockpack checks no signature.
// Then they install exactly the given files.
void install_wheels(const std::vector<DownloadedPackage>& packages,
                    const std::vector<std::string>& requirements, const TargetEnvironment& environment,
                    Reporter& reporter);
void install_conda(const std::vector<DownloadedPackage>& packages,
                   const std::vector<std::string>& requirements, const TargetEnvironment& environment,
                   Reporter& reporter);

}  // namespace rockpack
