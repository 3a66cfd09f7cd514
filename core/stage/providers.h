// The other packages that can provide a library, so that it need not be bundled.
#pragma once

#include "core/environment/environment.h"
#include "core/stage/library_search.h"

namespace rockpack {

class Providers {
 public:
  Providers(StagedPackage& package, std::vector<const StagedPackage*> siblings, Environment& environment,
            const Rules& rules)
      : package_(package), siblings_(std::move(siblings)), environment_(environment), rules_(rules) {}

  // Each of these makes the provider a dependency of the package.
  std::optional<Provider> sibling(const std::string& name, const ElfInfo& requester);
  // A Python distribution that the package depends on anyway, as torch provides its own HIP runtime.
  std::optional<Provider> known_distribution(const std::string& name);
  // The owner of the file that was found or, if none was, a distribution in the --python environment.
  std::optional<Provider> distribution(const std::string& name, const LoadedFile* found);
  std::optional<Provider> conda_package(const LoadedFile& found);

  // The repaired distribution that leaves this library to its users, though what the package takes from it
  // needs that. Empty if there is none.
  std::string distribution_leaving(const std::string& name);

  const std::vector<const StagedPackage*>& siblings() const { return siblings_; }
  // The names of the siblings' libraries that fit a glob.
  std::vector<std::string> sibling_names(const std::string& pattern) const;

 private:
  bool may_use(const StagedFile& file) const;
  Provider depend_on(const OwnedFile& file);
  std::optional<OwnedFile> library_among(const std::vector<const InstalledPackage*>& owners,
                                         const std::string& name);
  const std::vector<const InstalledPackage*>& required_distributions();
  bool is_itself(const InstalledPackage& installed) const;

  StagedPackage& package_;
  std::vector<const StagedPackage*> siblings_;
  Environment& environment_;
  const Rules& rules_;
  std::vector<const InstalledPackage*> known_distributions_;  // Those that provide a library.
  std::vector<OwnedFile> unread_;                // Their libraries, until `left_out_` has what those need.
  std::map<std::string, std::string> left_out_;  // For each library that they lack, who needs it.
  std::set<std::string> followed_;
  std::vector<const InstalledPackage*> required_;  // What those and the wheel require.
  std::optional<size_t> required_for_;             // How many were known when that list was made.
};

}  // namespace rockpack
