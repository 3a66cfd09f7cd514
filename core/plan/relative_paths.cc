#include "core/plan/relative_paths.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/rocm/layout.h"
#include "formats/split_code.h"
#include "rpath/sections.h"

namespace rockpack {
namespace {

constexpr std::string_view python_module =
#include "embedded/set_variables.py.inc"
    ;

// Returns the install path of a staged file or folder, or the one that it would have. A format places files,
// not folders, and --gpu may have emptied the folder altogether. So the area's root is worked out from the
// file with the most similar path, among those that the format did not rename.
std::optional<std::string> install_path_of(Area area, const std::string& path, const Plan& plan) {
  const std::string folder = path + "/";
  std::optional<std::string> root;
  ptrdiff_t best = -1;
  for (const PackageFile& file : plan.files) {
    const StagedFile* staged = file.staged ? &plan.variant->graph()[*file.staged] : nullptr;
    if (!staged || staged->area != area) continue;
    if (staged->path == path) return file.install_path;
    const ptrdiff_t shared = std::ranges::mismatch(staged->path, folder).in2 - folder.begin();
    if (shared <= best || !file.install_path.ends_with(staged->path)) continue;
    best = shared;
    root = file.install_path.substr(0, file.install_path.size() - staged->path.size());
  }
  return root ? std::optional(*root + path) : std::nullopt;
}

// The relative path to `target` from the folder that holds `file`.
std::string path_between(const std::string& file, const std::string& target) {
  const fs::path root = "/";
  return (root / target).lexically_relative((root / file).parent_path());
}

// The marker is a second variable, which holds the value that a package last set. It lets a setter replace
// another package's value and leave the user's alone.
std::string marker_of(const PackageVariable& variable) { return "_ROCKPACK_" + variable.name; }

// The path from the setter to what the variable names. It is empty for a variable with a fixed value.
std::string path_from(const PackageFile& setter, const PackageVariable& variable, const Plan& plan) {
  if (variable.value) return "";
  const std::optional<std::string> path = install_path_of(variable.area, variable.path, plan);
  if (!path)
    throw Error(fmt::format("the {} package of {} has no {}, which {} is to name", plan.format, plan.name,
                            variable.path, variable.name));
  return path_between(setter.install_path, *path);
}

// runtime/environment/environment.c gives the form of the table.
Content filled_library(const PackageFile& library, const VariableSetter& setter, const Plan& plan) {
  std::string table;
  for (const PackageVariable& variable : setter.variables) {
    const RocmLayout::Variable form = form_of_variable(variable.name);
    const std::string prefix = variable.prefix.empty() ? form.prefix : variable.prefix;
    for (const std::string& text : {variable.name, marker_of(variable), form.separator,
                                    variable.value.value_or(prefix), path_from(library, variable, plan)})
      table += text + '\0';
  }
  for (const Section& section : read_sections(library.content, library.archive_path)) {
    if (section.name != ".rockpack_environment") continue;
    if (table.size() < section.size)
      return library.content.overwritten(section.offset, Content::of_bytes(table));
    throw Error(fmt::format("the variables of {} take {} bytes; the limit is {}", plan.name, table.size(),
                            section.size - 1));
  }
  throw Error(fmt::format("{} has no table of variables; install rockpack again", library.archive_path));
}

// A value is written as a bytes literal, so that Python sets the same bytes as the library does in every
// locale.
std::string python_bytes(const std::string& text) {
  return "b\"" + replace_all(percent_encode(text, " /"), "%", "\\x") + '"';
}

Content filled_module(const PackageFile& module, const VariableSetter& setter, const Plan& plan) {
  std::vector<std::string> rows;
  for (const PackageVariable& variable : setter.variables) {
    rows.push_back(fmt::format("[{}, {}, {}, {}]", python_bytes(variable.name),
                               python_bytes(marker_of(variable)), python_bytes(variable.value.value_or("")),
                               python_bytes(path_from(module, variable, plan))));
  }
  return Content::of_bytes(replace_all(python_module, "= []", "= [" + join(rows, ", ") + "]"));
}

template <class AnyPlan>
auto& placed(AnyPlan& plan, FileId id) {
  const auto found = std::ranges::find(plan.files, std::optional(id), &PackageFile::staged);
  if (found != plan.files.end()) return *found;
  throw Error(
      fmt::format("the {} format left {} out of {}", plan.format, plan.variant->graph()[id].path, plan.name));
}

// Adds the two pieces of advice that the loader may print: how to install the device package, and how to
// install it again.
ListedDevice with_advice(const Plan& host, const Plan& device, const std::string& gpu) {
  if (host.dependencies == DependencyKind::python) {
    const std::string wanted = fmt::format("'{}[device-{}]'", host.name, gpu);
    return {gpu, "run: pip install " + wanted,
            "install it together with all of your GPUs, as in: pip install --force-reinstall " + wanted};
  }
  if (host.dependencies == DependencyKind::conda)
    return {gpu, "run: conda install " + device.name, "run: conda install --force-reinstall " + device.name};
  return {gpu, "install the package " + device.name,
          fmt::format("install the package {} again", device.name)};
}

// Returns the paths from the host package's list to a device package's code file, and to one of its data
// files if it has any.
ListedPackage paths_of(const Plan& device, const Plan& host, const PackageFile& list) {
  const auto from_list = [&](const PackageFile& file) {
    return path_between(list.install_path, device.path_beside(host, file));
  };
  const PackageFile& code = placed(device, device.payload().as_device.code_file);
  // A path into or out of site-packages depends on the Python and on the installer, so the data file has to
  // be on the same side as the list.
  const auto data = std::ranges::find_if(device.files, [&](const PackageFile& file) {
    return file.device_code && &file != &code &&
           device.path_in_site_packages(file).has_value() == host.path_in_site_packages(list).has_value();
  });
  return {from_list(code), data == device.files.end() ? "" : from_list(*data)};
}

// Checks that a device package's data lies where the host package's would. A format lays out all files of an
// area alike, so one file of each area is enough.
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
         .notes = {fmt::format("it puts {} at {}, and the host package looks for it at {}", staged->path,
                               actual, expected)},
         .help =
             "its plugin has to place a device package's files as it does those of the payload's `host`"});
  }
}

}  // namespace

void write_variable_paths(Plan& plan) {
  for (const VariableSetter& setter : plan.payload().variable_setters) {
    const auto file = std::ranges::find(plan.files, std::optional(setter.file), &PackageFile::staged);
    if (file == plan.files.end()) continue;
    file->content = file->elf ? filled_library(*file, setter, plan) : filled_module(*file, setter, plan);
  }
}

void write_device_list(ArtifactId host_id, Plans& plans, Diagnostics& diagnostics) {
  Plan& host = plans[host_id];
  PackageFile& list = placed(host, host.payload().as_host.list);
  std::vector<ListedDevice> listed;
  for (const ArtifactId id : device_packages_of(plans, host_id)) {
    const Plan& device = plans[id];
    check_places(host, device, diagnostics);
    for (const auto& [gpu, package] : host.payload().as_host.devices) {
      if (package != device.package) continue;
      std::vector<ListedPackage>& packages = listed.emplace_back(with_advice(host, device, gpu)).packages;
      packages.push_back(paths_of(device, host, list));
      for (const ArtifactId sibling : device.siblings)
        if (host_of(plans, sibling) == host_id) packages.push_back(paths_of(plans[sibling], host, list));
    }
  }
  list.content = Content::of_bytes(make_device_list(host.name, listed));
}

}  // namespace rockpack
