#include "core/plan/variable_paths.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "core/plan/install_path.h"
#include "core/rocm/layout.h"
#include "rpath/sections.h"

namespace rockpack {
namespace {

constexpr std::string_view python_module =
#include "embedded/set_variables.py.inc"
    ;

std::string marker_of(const PathVariable& variable) { return "_ROCKPACK_" + variable.name; }

std::string path_from(const PackageFile& setter, const PathVariable& variable, const Plan& plan) {
  const std::optional<std::string> path = install_path_of(variable.area, variable.path, plan);
  if (!path)
    throw Error(fmt::format("the {} package of {} has no {}, which {} is to name", plan.format, plan.name,
                            variable.path, variable.name));
  return path_between(setter.install_path, *path);
}

// runtime/environment/environment.c gives the form of the table.
Content filled_library(const PackageFile& library, const VariableSetter& setter, const Plan& plan) {
  std::string table;
  for (const PathVariable& variable : setter.variables) {
    const RocmLayout::Variable form = form_of_variable(variable.name);
    for (const std::string& text : {variable.name, marker_of(variable), form.separator, form.prefix,
                                    path_from(library, variable, plan)})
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

// A list of strings in JSON is one in Python too.
Content filled_module(const PackageFile& module, const VariableSetter& setter, const Plan& plan) {
  nlohmann::json table = nlohmann::json::array();
  for (const PathVariable& variable : setter.variables)
    table.push_back({variable.name, marker_of(variable), path_from(module, variable, plan)});
  return Content::of_bytes(replace_all(python_module, "= []", "= " + table.dump()));
}

}  // namespace

void write_variable_paths(Plan& plan) {
  for (const VariableSetter& setter : plan.payload().variable_setters) {
    const auto file = std::ranges::find(plan.files, std::optional(setter.file), &PackageFile::staged);
    if (file == plan.files.end()) continue;
    file->content = file->elf ? filled_library(*file, setter, plan) : filled_module(*file, setter, plan);
  }
}

}  // namespace rockpack
