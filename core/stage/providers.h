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

  // Each of the next four looks for a library in one kind of package. If it finds one, it makes that package
  // a dependency.
  std::optional<Provider> sibling(const std::string& name, const ElfInfo& requester);
  // Looks in the Python distributions that the package depends on anyway, as when torch provides its own HIP
  // runtime. For ROCm's libraries it also looks in all that the wheel and those distributions require.
  std::optional<Provider> known_distribution(const std::string& name);
  // Takes the distribution that owns the file which the loader `found`. If that is null, it looks by name in
  // the --python environment.
  std::optional<Provider> distribution(const std::string& name, const LoadedFile* found);
  std::optional<Provider> conda_package(const LoadedFile& found);

  // A repaired wheel may need a library that it does not bundle, and so leaves to its users. If the package
  // links to such a wheel's libraries and they need `name`, this returns that distribution's name. Otherwise
  // it returns "".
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
  // Their libraries whose NEEDED entries distribution_leaving has not read yet.
  std::vector<OwnedFile> unread_;
  // Each library that they leave to the user, and the distribution that needs it.
  std::map<std::string, std::string> left_out_;
  std::set<std::string> followed_;
  // All that the known distributions and the wheel require.
  std::vector<const InstalledPackage*> required_;
  // How many distributions were known when `required_` was worked out.
  std::optional<size_t> required_for_;
};

}  // namespace rockpack
