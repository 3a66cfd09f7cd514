#include "core/plan/plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/parallel.h"
#include "core/plan/patchelf.h"
#include "core/plan/relative_paths.h"
#include "core/plan/relocate.h"
#include "core/plan/select_gpus.h"
#include "core/rocm/embedded_code.h"

namespace rockpack {
namespace {

// With --each-gpu, there is one set for each GPU spec, and each gets a folder of its own. Otherwise there is
// a single nullopt, which means that each package is built for its own GPUs.
std::vector<std::optional<GpuSpec>> gpu_sets(const PackageGraph& graph, const Config& config) {
  if (!config.each_gpu) return {std::nullopt};
  std::vector<std::optional<GpuSpec>> sets;
  for (const PackageId package : graph.packages())
    for (const GpuSpec& spec : graph[package].gpus) add_once(sets, spec);
  if (!sets.empty()) return sets;
  throw Error(Diagnostic{.message = "--each-gpu needs GPUs", .help = "name them with --gpu or `gpus:`"},
              ExitCode::usage);
}

// With --each-gpu, a package that names no GPU goes into every folder.
bool belongs_in(const Variant& variant, PackageId package) {
  const std::vector<GpuSpec>& own = variant.graph()[package].gpus;
  return own.empty() || std::ranges::count(own, variant.gpus(package).front()) > 0;
}

// The plans of one variant, by package and format.
using Planned = std::map<std::pair<PackageId, std::string>, ArtifactId>;

std::vector<ArtifactId> planned_siblings(const PackageGraph& graph, PackageId package,
                                         const std::string& format, const Planned& planned) {
  std::vector<ArtifactId> siblings;
  for (const PackageId sibling : graph.siblings(package)) {
    const auto found = planned.find({sibling, format});
    if (found == planned.end()) {
      throw Error(Diagnostic{.message = fmt::format("the {} package of {} needs {} in that format", format,
                                                    graph[package].config.name, graph[sibling].config.name),
                             .help = "give both the same `formats:` and, with --each-gpu, the same `gpus:`"},
                  ExitCode::usage);
    }
    siblings.push_back(found->second);
  }
  return siblings;
}

// Plans each package of one variant in each of its formats. Siblings come first, since a package's RPATHs
// depend on where their files lie.
Planned lay_out(const std::shared_ptr<const Variant>& variant, const Config& config, const Formats& formats,
                const ElfEditor& edit, Plans& plans, Diagnostics& diagnostics) {
  const PackageGraph& graph = variant->graph();
  Planned planned;
  for (const PackageId package : graph.packages()) {
    for (const std::string& format : config.formats_of(graph[package].config)) {
      if (planned.contains({package, format}) || !belongs_in(*variant, package)) continue;
      const std::vector<ArtifactId> needed = planned_siblings(graph, package, format, planned);
      const ArtifactId id = planned[{package, format}] = plans.add({.siblings = needed});
      std::vector<const Plan*> siblings;
      for (const ArtifactId sibling : all_siblings(plans, id)) siblings.push_back(&plans[sibling]);

      plans[id] = formats.named(format).plan(variant, package, siblings, diagnostics);
      diagnostics.throw_if_errors(ExitCode::failed);
      plans[id].siblings = needed;
      plans[id].gpus = variant->gpus(package);
      write_variable_paths(plans[id]);
      relocate(plans[id], siblings, edit);
    }
  }
  for (const auto& [key, id] : planned)
    if (graph[key.first].split_role == SplitRole::host) write_device_list(id, plans, diagnostics);
  return planned;
}

// If a package's metadata requires another package of the build, that one becomes its sibling too, even
// though it links to none of its libraries. Siblings must not form a cycle, so of two packages that require
// each other, only the first gets the other.
void add_required_siblings(const Planned& planned, Plans& plans, Reporter& reporter) {
  std::multimap<std::pair<std::string, std::string>, ArtifactId> by_name;
  for (const auto& [key, id] : planned)
    by_name.emplace(std::pair(normalize_project_name(plans[id].name), key.second), id);

  for (const auto& [key, id] : planned) {
    Plan& plan = plans[id];
    for (const std::string& required : plan.required_names) {
      const auto [first, last] = by_name.equal_range({normalize_project_name(required), plan.format});
      const auto meant = std::find_if(first, last, [&](const auto& other) {
        return can_provide(plans[other.second].payload(), plan.payload());
      });
      if (meant == last || std::ranges::count(plan.siblings, meant->second) > 0 ||
          std::ranges::count(all_siblings(plans, meant->second), id) > 0)
        continue;
      plan.siblings.push_back(meant->second);
      reporter.detail(fmt::format("{}: goes with {}, which it requires", plan.path().string(),
                                  plans[meant->second].file));
    }
  }
}

void refuse_shared_paths(const Plans& plans, Diagnostics& diagnostics) {
  const auto input_of = [](const Plan& plan) {
    const PackageConfig& config = plan.payload().config;
    return config.wheel.empty() ? config.name : config.wheel.string();
  };
  std::map<fs::path, const Plan*> by_path;
  for (const Plan& plan : plans) {
    const auto [first, is_new] = by_path.emplace(plan.path(), &plan);
    if (is_new) continue;
    diagnostics.error({.message = "two packages would be written to " + plan.path().string(),
                       .notes = {"one from " + input_of(*first->second), "the other from " + input_of(plan)},
                       .help = "build one of them, or give each its own -o"});
  }
}

// A file is searched once, however many formats and sets of GPUs hold it.
void find_embedded_code(Plans& plans, const Rules& rules) {
  std::map<std::optional<FileId>, std::vector<PackageFile*>> by_staged;
  std::vector<std::vector<PackageFile*>> groups;
  for (const ArtifactId id : plans.ids()) {
    for (PackageFile& file : plans[id].files) {
      if (!may_embed_code(file, rules)) continue;
      (file.staged ? by_staged[file.staged] : groups.emplace_back()).push_back(&file);
    }
  }
  for (auto& [staged, copies] : by_staged) groups.push_back(std::move(copies));
  parallel_for(groups.size(), [&](size_t i) {
    const std::shared_ptr<const DeviceCode> code = read_embedded_code(*groups[i].front(), rules);
    for (PackageFile* file : groups[i]) file->embedded_code = code;
  });
}

}  // namespace

Plans plan(const PackageGraph& graph, const Config& config, const Formats& formats,
           const WriteSettings& settings, Reporter& reporter) {
  const PassTimer timer(reporter, "plan");
  const ElfEditor edit = [&](const Content& content, const ElfEdits& edits, const std::string& file) {
    return config.use_patchelf ? edit_with_patchelf(content, edits, file, reporter)
                               : edit_elf(content, edits, file);
  };
  Plans plans;
  Diagnostics diagnostics;
  for (GpuFilter& filter :
       select_gpus(graph, gpu_sets(graph, config), config, settings, diagnostics, reporter)) {
    const auto variant = std::make_shared<const Variant>(graph, std::move(filter));
    add_required_siblings(lay_out(variant, config, formats, edit, plans, diagnostics), plans, reporter);
  }
  refuse_shared_paths(plans, diagnostics);
  diagnostics.throw_if_errors(ExitCode::failed);
  find_embedded_code(plans, config.rules);
  reporter.distinct_diagnostics(diagnostics.all());
  return plans;
}

}  // namespace rockpack
