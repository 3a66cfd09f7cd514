// The other packages that can supply a library, so that it need not be bundled.
#pragma once

#include "core/stage/conda_meta.h"
#include "core/stage/library_search.h"

namespace rockpack {

class Providers {
 public:
  Providers(StagedPackage& package, std::vector<const StagedPackage*> siblings,
            PythonDistributions& distributions, CondaPackages& conda);

  // Each of these makes the supplier a dependency of the package.

  std::optional<Provider> sibling(const std::string& name, const ElfInfo& requester);
  // A Python distribution that the package depends on anyway, as torch supplies its own HIP runtime.
  std::optional<Provider> known_distribution(const std::string& name);
  // The owner of the file that was found or, if none was, a distribution in the --python environment.
  std::optional<Provider> distribution(const std::string& name, const LoadedFile* found);
  std::optional<Provider> conda_package(const LoadedFile& found);

  // The names of the siblings' libraries that fit a glob.
  std::vector<std::string> sibling_names(const std::string& pattern) const;

 private:
  bool may_use(const Entry& entry) const;
  Provider depend_on(const OwnedFile& file);

  StagedPackage& package_;
  std::vector<const StagedPackage*> siblings_;
  PythonDistributions& distributions_;
  CondaPackages& conda_;
  std::vector<OwnedFile> known_distributions_;
};

}  // namespace rockpack
