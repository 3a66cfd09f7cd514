// Works out the label of a package in the `archive` format: its name, the Pythons and machines that it is
// for, and what it requires.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/lists.h"
#include "base/text.h"
#include "formats/core_metadata.h"
#include "formats/requirement.h"
#include "plugins/archive/archive.h"
#include "plugins/archive/label.h"
#include "plugins/builtin_support.h"

namespace rockpack::archives {
namespace {

// RPATHs lead from a package into its siblings, so all of them have to unpack into one tree.
std::string top_folder(const sdk::Host& host, const sdk::PlanRequest& request) {
  const sdk::Payload& payload = request.payload;
  std::string folder = payload.options.text("folder");
  const auto is_odd = [](unsigned char letter) { return letter == '/' || letter < ' '; };
  if (folder == "." || folder == ".." || trim(folder) != folder || std::ranges::any_of(folder, is_odd)) {
    host.error({.message = fmt::format("the archive option `folder` cannot be '{}'", folder),
                .help = "give the name of one folder, or leave the option out to have no top folder"});
  }
  for (const sdk::Package& sibling : request.siblings) {
    if (parse_label(sibling.state, sibling.file).folder == folder) continue;
    host.error({.message = fmt::format("{} needs {}, whose archive would unpack into another folder",
                                       payload.name, sibling.name),
                .help = "give both the same archive option `folder`"});
  }
  return folder;
}

// A library of a Python distribution or a conda package is an error in this format. No RPATH could lead to it
// from wherever the user unpacks the tar. Verification would not notice, because it puts such a dependency
// where the RPATHs expect it.
void refuse_installed_libraries(const sdk::Host& host, const sdk::Payload& payload) {
  using Kind = sdk::Provider::Kind;
  std::set<std::string> reported;
  for (const sdk::Entry& entry : payload.entries) {
    for (const sdk::Link& used : entry.links) {
      const sdk::Provider& provider = used.provider;
      if (provider.kind != Kind::python_distribution && provider.kind != Kind::conda_package) continue;
      if (!reported.insert(provider.package).second) continue;
      host.error(
          {.message = fmt::format("the archive of {} would need {} from {}, which only an installer brings",
                                  payload.name, used.name, provider.package),
           .notes = {entry.path + " uses it"},
           .help = "build against a copy that can be bundled, or make a wheel or a conda package"});
    }
  }
}

// Finds the Python that a prefix's modules are for. The modules stay where they are. A prefix that has an
// interpreter of its own needs no Python from the user. A version in an extension module's suffix counts for
// more than one in a folder's name.
void find_python_of_prefix(const sdk::Payload& payload, Label& label) {
  const auto is_interpreter = [](const sdk::Entry& entry) {
    return entry.elf && entry.path.starts_with("bin/python3");
  };
  if (payload.role != sdk::Role::application || std::ranges::any_of(payload.entries, is_interpreter)) return;
  for (const sdk::Entry& entry : payload.entries) {
    const auto module = entry.area == sdk::Area::prefix ? python_file_at(entry.path) : std::nullopt;
    if (!module) continue;
    const std::optional<PythonVersion> named = python_in_suffix(entry.path);
    if (!named && !label.python.empty()) continue;
    label.site_packages = entry.path.substr(0, entry.path.size() - module->path.size() - 1);
    const std::optional<PythonVersion> version = named ? named : module->python;
    label.python = version ? to_string(*version) : "any";
    if (version) label.variant = version->abi_tag();
    if (named) return;
  }
}

void find_python(const sdk::Payload& payload, Label& label) {
  if (payload.wheel.empty()) return find_python_of_prefix(payload, label);
  const WheelName wheel = parse_wheel_name(payload.wheel);
  label.python = python_abi_of(wheel).text;
  label.site_packages = wheel_site_packages;
  label.variant = join(wheel.python_tags, ".") + "-" + join(wheel.abi_tags, ".");
}

sdk::Strings requirements_of(const sdk::Host& host, const sdk::PlanRequest& request) {
  sdk::Strings requirements;
  for (const sdk::Package& sibling : request.siblings) {
    const auto limited = std::ranges::find_if(request.payload.dependencies, [&](const sdk::Dependency& each) {
      return is_same_project(each.name, sibling.name) && !each.limits.empty();
    });
    requirements.push_back(limited == request.payload.dependencies.end() ? sibling.pin
                                                                         : sibling.name + limited->limits);
  }
  for (const std::string& line :
       MailHeaders(dist_info_text(host, request.payload, "METADATA")).all("Requires-Dist"))
    add_once(requirements, to_string(parse_requirement(line)));
  return requirements;
}

Label label_for(const sdk::Host& host, const sdk::PlanRequest& request) {
  const sdk::Payload& payload = request.payload;
  Label label;
  if (const sdk::Package* its_host = request.host()) {
    // A device package is for the same Pythons and machines as its host package.
    label = parse_label(its_host->state, its_host->file);
  } else {
    label.architecture = payload.architecture;
    label.glibc = glibc_floor(payload);
    find_python(payload, label);
    for (const std::string& gpu : payload.gpu_variant ? payload.gpus : sdk::Strings())
      label.variant += (label.variant.empty() ? "" : "-") + gpu_label(gpu);
  }
  label.name = normalize_project_name(payload.name);
  label.version = normalize_version(payload.version);
  label.folder = top_folder(host, request);
  label.is_gzip = payload.options.text("compression") == "gzip";
  label.requirements = requirements_of(host, request);
  return label;
}

}  // namespace

sdk::Package plan(const sdk::Host& host, const sdk::PlanRequest& request) {
  refuse_installed_libraries(host, request.payload);
  const Label label = label_for(host, request);
  sdk::Package package = describe(label);
  package.files = lay_out(host, request);
  // A prefix that was itself unpacked from such archives contains their labels. The new label replaces an old
  // one of the same name, and goes first so that a reader can tell it from the others.
  std::erase_if(package.files,
                [&](const sdk::File& file) { return file.install_path == label.install_path(); });
  package.files.insert(package.files.begin(),
                       {.install_path = label.install_path(), .content = host.bytes(package.state)});
  for (sdk::File& file : package.files) file.archive_path = label.archive_path(file.install_path);
  return package;
}

}  // namespace rockpack::archives
