#include "core/plan/device_list.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/plan/install_path.h"
#include "formats/split_code.h"

namespace rockpack {
namespace {

template <class AnyPlan>
auto& placed(AnyPlan& plan, FileId id) {
  const auto found = std::ranges::find(plan.files, std::optional(id), &PackageFile::staged);
  if (found != plan.files.end()) return *found;
  throw Error(
      fmt::format("the {} format left {} out of {}", plan.format, plan.variant->graph()[id].path, plan.name));
}

std::string advice_for(const Plan& host, const Plan& device, const std::string& gpu) {
  if (host.dependencies == DependencyKind::python)
    return fmt::format("run: pip install '{}[device-{}]'", host.name, gpu);
  return (host.dependencies == DependencyKind::conda ? "run: conda install " : "install the package ") +
         device.name;
}

// A format lays out all the files of an area alike, so one of each tells.
void check_places(const Plan& host, const Plan& device, Diagnostics& diagnostics) {
  std::set<Area> seen;
  for (const PackageFile& file : device.files) {
    const StagedFile* staged = file.staged ? &device.variant->graph()[*file.staged] : nullptr;
    if (!staged || !staged->device_code || file.staged == device.payload().as_device.code_file ||
        !file.install_path.ends_with(staged->path) || !seen.insert(staged->area).second)
      continue;
    const std::string actual = device.path_beside(host, file);
    const std::string expected = install_path_of(staged->area, staged->path, host).value_or(actual);
    if (actual == expected) continue;
    diagnostics.error(
        {.message = fmt::format("the {} format cannot split {}", host.format, host.name),
         .notes = {fmt::format("it puts {} at {}, and the host looks for it at {}", staged->path, actual,
                               expected)},
         .help =
             "its plugin has to place a device package's files as it does those of the payload's `host`"});
  }
}

}  // namespace

void write_device_list(ArtifactId host_id, Plans& plans, Diagnostics& diagnostics) {
  Plan& host = plans[host_id];
  PackageFile& list = placed(host, host.payload().as_host.list);
  const auto path_of_code = [&](const Plan& device) {
    return path_between(list.install_path,
                        device.path_beside(host, placed(device, device.payload().as_device.code_file)));
  };
  std::vector<ListedDevice> listed;
  for (const ArtifactId id : device_packages_of(plans, host_id)) {
    const Plan& device = plans[id];
    check_places(host, device, diagnostics);
    for (const auto& [gpu, package] : host.payload().as_host.devices) {
      if (package != device.package) continue;
      listed.push_back({gpu, advice_for(host, device, gpu), {path_of_code(device)}});
      for (const ArtifactId sibling : device.siblings)
        if (host_of(plans, sibling) == host_id) listed.back().paths.push_back(path_of_code(plans[sibling]));
    }
  }
  list.content = Content::of_bytes(make_device_list(host.name, listed));
}

}  // namespace rockpack
