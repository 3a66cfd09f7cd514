#include "core/check/machine_needs.h"

#include <algorithm>

#include "base/lists.h"
#include "base/parallel.h"
#include "base/text.h"
#include "core/rocm/libraries.h"
#include "core/rocm/rules.h"
#include "core/stage/names_in_code.h"
#include "formats/manylinux.h"

namespace rockpack {
namespace {

constexpr std::string_view advice_yaml =
#include "embedded/machine_needs.yaml.inc"
    ;

struct Advice {
  struct Row {
    Texts match;  // Globs of libraries' names.
    std::string name;
    std::string supplied_by;
  };

  Row amd_driver;
  Row nvidia_driver;
  std::vector<Row> headers;
  std::vector<Row> libraries;
};

const Advice& advice() {
  static const Advice loaded = [] {
    using Row = Advice::Row;
    const Type<Row> row =
        record<Row>({field("match", &Row::match, texts()), field("name", &Row::name, text()),
                     field("supplied_by", &Row::supplied_by, text())});
    Advice read;
    read_builtin("machine_needs.yaml", advice_yaml,
                 record<Advice>({field("amd_driver", &Advice::amd_driver, row),
                                 field("nvidia_driver", &Advice::nvidia_driver, row),
                                 field("headers", &Advice::headers, list_of(row)),
                                 field("libraries", &Advice::libraries, list_of(row))}),
                 read);
    return read;
  }();
  return loaded;
}

// Whether the user has to supply this library: a bare system lacks it, and no package installs it. `name` may
// be a glob.
bool is_left_to_machine(const std::string& name, const SimulatedInstall& install) {
  const auto is_it = [&](const auto& item) { return matches_glob(name, item.first); };
  const bool is_lacked = is_platform_library(name) ? is_lacked_by_bare_systems(name)
                                                   : install.is_external(name) ||
                                                         matches_any_glob(install.rules.host_libraries, name);
  return is_lacked && std::ranges::none_of(install.by_file_name(), is_it);
}

MachineNeed library_need(const std::string& name, const std::string& needed_by) {
  MachineNeed need{
      MachineNeed::Kind::library, name, {needed_by}, is_rocm_library(name, builtin_rules()) ? "ROCm" : ""};
  for (const Advice::Row& row : advice().libraries)
    if (matches_any_glob(row.match, name)) need.supplied_by = row.supplied_by;
  return need;
}

// Adds the externals that nothing links to, but that the code may open by name. An exclude may be meant for
// another package of the config, so it counts only if one of this package's files mentions it.
void add_opened_libraries(const SimulatedInstall& install, std::vector<MachineNeed>& needs) {
  const auto is_listed = [&](const External& external) {
    return std::ranges::count(needs, external.name, &MachineNeed::name) > 0;
  };
  if (std::ranges::all_of(install.subject.externals, is_listed)) return;
  const std::vector<PackageFile>& files = install.package.files;
  std::vector<NamesInCode> names(files.size());
  parallel_for(files.size(), [&](size_t i) {
    if (files[i].link_target.empty())
      names[i] =
          library_names_in(files[i].install_path, files[i].content, files[i].elf.get(), files[i].executable);
  });
  // Code often tries several names for one library, so the need is listed under the name that was declared.
  for (const External& external : install.subject.externals) {
    if (is_listed(external) || !is_left_to_machine(external.name, install)) continue;
    const auto fits = [&](const std::string& name) { return matches_glob(external.name, name); };
    for (size_t i = 0; i < files.size(); ++i) {
      if (std::ranges::any_of(names[i].bare, fits) || std::ranges::any_of(names[i].other, fits))
        add_need(needs,
                 library_need(external.name, unhashed_name(fs::path(files[i].install_path).filename())));
    }
  }
}

void add_drivers(const SimulatedInstall& install, const std::set<std::string>& needed_by,
                 std::vector<MachineNeed>& needs) {
  const auto add = [&](const Advice::Row& row) {
    add_need(needs, {MachineNeed::Kind::driver, row.name, needed_by, row.supplied_by});
  };
  if (install.facts.gpu_route == GpuRoute::none) return;
  if (install.subject.gpus.empty()) add(advice().amd_driver);
  for (const GpuSpec& gpu : install.subject.gpus)
    add(gpu.is_nvidia() ? advice().nvidia_driver : advice().amd_driver);
}

}  // namespace

std::vector<MachineNeed> find_machine_needs(const SimulatedInstall& install) {
  std::vector<MachineNeed> needs;
  std::set<std::string> gpu_users;
  for (const Binary& binary : install.binaries()) {
    const bool is_own = binary.owner == Binary::Owner::package;
    if (!is_own && !(binary.is_shipped() && install.is_mapped(binary))) continue;
    const std::string user = binary.library_name();
    Texts wanted = binary.elf->needed;
    if (is_own && std::ranges::any_of(wanted, is_gpu_library)) gpu_users.insert(user);
    append(wanted, rule_for_library(user, install.rules).opens);
    for (const std::string& name : wanted)
      if (is_left_to_machine(name, install)) add_need(needs, library_need(name, user));
    for (const Advice::Row& row : advice().headers)
      if (matches_any_glob(row.match, user))
        add_need(needs, {MachineNeed::Kind::headers, row.name, {user}, row.supplied_by});
  }
  add_opened_libraries(install, needs);
  add_drivers(install, gpu_users, needs);
  return needs;
}

}  // namespace rockpack
