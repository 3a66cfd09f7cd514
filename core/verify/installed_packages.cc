#include "core/verify/installed_packages.h"

#include <algorithm>

#include "base/lists.h"
#include "core/dist/dist.h"
#include "core/rocm/gpus.h"
#include "core/rocm/splitting.h"

namespace rockpack {
namespace {

class Installer {
 public:
  Installer(Archives& archives, ArtifactId id, const InstallTarget& target, const Rules& rules)
      : archives_(archives),
        manifest_(archives.manifest()),
        record_(manifest_[id]),
        target_(target),
        rules_(rules) {}

  InstalledPackages run(ArtifactId id) {
    result_.siblings = manifest_.sibling_digests(id);
    if (record_.is_in_dist) find_rest_of_dist();
    install_with_siblings(id);
    if (!needs_device_package(record_.split_role)) {
      install_device_packages();
      join_device_packages(subject_of(manifest_, id).name);
    }
    std::ranges::reverse(result_.packages);
    return std::move(result_);
  }

 private:
  // A package that names no GPU may be tried on any.
  bool may_run_with(const ArtifactRecord& device) const {
    return record_.gpus.empty() || std::ranges::any_of(record_.gpus, [&](const std::string& spec) {
             return std::ranges::any_of(
                 device.gpus, [&](const std::string& target) { return names_gpu(spec, target, rules_); });
           });
  }

  void find_rest_of_dist() {
    for (const ArtifactId id : manifest_.ids()) {
      const ArtifactRecord& other = manifest_[id];
      if (other.root != record_.root || other.format != record_.format || !other.is_in_dist ||
          !other.has_file() || !other.python.accepts(target_.python) || !fs::exists(archive_path(other)) ||
          (has_host(other.split_role) && !may_run_with(other)))
        continue;
      // A dist may hold several builds of one name. Prefer the one with the same source version as the
      // artifact.
      ArtifactId& chosen =
          result_.rest_of_dist.try_emplace(normalize_project_name(other.name), id).first->second;
      if (manifest_[chosen].source_version != record_.source_version) chosen = id;
    }
  }

  // Besides its siblings, it may require a package that another build put into the dist.
  void install_with_siblings(ArtifactId id) {
    std::vector<ArtifactId> wanted = manifest_.all_siblings(id);
    wanted.insert(wanted.begin(), id);
    std::vector<std::string> required;
    for (const ArtifactId next : wanted) {
      const ArtifactRecord& each = manifest_[next];
      const std::string name = normalize_project_name(each.name);
      result_.rest_of_dist.erase(name);
      if (!names_.insert(name).second) continue;
      if (!ids_.empty()) result_.siblings[each.file_name()] = each.archive.sha256;
      ids_.push_back(next);
      Installation& installed =
          result_.packages.emplace_back(archives_.install(next, site_, result_.unpacked));
      installed.gpus = parse_gpu_specs(each.gpus, each.terms ? each.terms->rules : rules_);
      append(result_.externals, each.externals);
      append(required, installed.required_names);
    }
    for (const std::string& name : required) {
      const auto other = result_.rest_of_dist.find(normalize_project_name(name));
      if (other != result_.rest_of_dist.end()) install_with_siblings(other->second);
    }
  }

  // A host package that is required only by its name does not bring its device packages, so those that may be
  // needed are added here.
  void install_device_packages() {
    for (size_t next = 0; next < ids_.size(); ++next) {
      for (const ArtifactId device : manifest_.device_packages_of(ids_[next]))
        if (may_run_with(manifest_[device]) && manifest_[device].has_file() &&
            std::ranges::count(ids_, device) == 0 && fs::exists(archive_path(manifest_[device])))
          install_with_siblings(device);
    }
  }

  // Joins each device package with its host package, and moves the package that is tried to the front.
  void join_device_packages(const std::string& subject) {
    std::vector<Installation>& packages = result_.packages;
    const auto named = [&](const std::string& name) -> Installation& {
      return packages.at(std::ranges::find(ids_, name, [&](ArtifactId id) { return manifest_[id].name; }) -
                         ids_.begin());
    };
    Installation& first = named(subject);
    for (size_t i = 0; i < ids_.size(); ++i) {
      const ArtifactRecord& record = manifest_[ids_[i]];
      if (!has_host(record.split_role)) continue;
      append(first.problems, packages[i].problems);
      if (const auto problem = join_device_package(named(record.host), packages[i]))
        first.problems.push_back(*problem);
    }
    if (&first != &packages.front()) std::swap(first, packages.front());
  }

  Archives& archives_;
  const Manifest& manifest_;
  const ArtifactRecord& record_;
  const InstallTarget& target_;
  const Rules& rules_;
  const InstallSite site_{target_, rules_};
  InstalledPackages result_;
  std::vector<ArtifactId> ids_;  // In the order of the packages.
  std::set<std::string> names_;
};

}  // namespace

const ArtifactRecord& subject_of(const Manifest& manifest, ArtifactId id) {
  return manifest[manifest[id].split_role == SplitRole::device ? manifest.host_of(id).value_or(id) : id];
}

InstalledPackages install_artifact(Archives& archives, ArtifactId id, const InstallTarget& target,
                                   const Rules& rules) {
  return Installer(archives, id, target, rules).run(id);
}

}  // namespace rockpack
