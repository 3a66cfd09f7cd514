#include "core/stage/stage.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "base/glob.h"
#include "base/interrupt.h"
#include "base/parallel.h"
#include "core/environment/machine.h"
#include "core/rocm/layout.h"
#include "core/stage/architecture.h"
#include "core/stage/closure.h"
#include "core/stage/inputs.h"
#include "core/stage/passes.h"
#include "core/stage/symlinks.h"
#include "core/stage/variables.h"
#include "core/stage/why.h"
#include "formats/zip/deflate.h"

namespace rockpack {
namespace {

// Returns the other packages of the build that may provide libraries to this one. Wheels for several Pythons
// share a name, and the first of them that fits is taken.
std::vector<const StagedPackage*> siblings_of(const StagedPackage& package,
                                              const std::deque<StagedPackage>& all) {
  throw_if_interrupted();
  std::vector<const StagedPackage*> siblings;
  std::set<std::string_view> names;
  for (const StagedPackage& other : all) {
    // A ROCm tree's parts never need an application.
    const bool is_above =
        package.payload().role != Role::application && other.payload().role == Role::application;
    if (!is_above && can_provide(other.payload(), package.payload()) && names.insert(other.name()).second)
      siblings.push_back(&other);
  }
  return siblings;
}

std::vector<PackageConfig> one_for_each_wheel(const PackageConfig& config) {
  if (config.wheel.empty()) return {config};
  std::vector<PackageConfig> packages;
  for (const fs::path& wheel : expand_glob(config.wheel)) packages.emplace_back(config).wheel = wheel;
  if (packages.empty()) throw Error(fmt::format("there is no wheel at {}", config.wheel.string()));
  return packages;
}

std::deque<StagedPackage> read_inputs(const Config& config, PackageGraph& graph) {
  // ROCm's packages go first, and HIP's before them, so that what they bundle is there for the others.
  std::vector<PackageConfig> ordered = config.packages;
  const auto is_hip = [](const std::string& name) {
    return (name + "@").starts_with(rocm_layout().hip.component + "@");
  };
  std::ranges::stable_sort(ordered, {}, [&](const PackageConfig& package) {
    return std::pair(package.components.empty(), std::ranges::none_of(package.components, is_hip));
  });

  std::deque<StagedPackage> packages;
  for (const PackageConfig& listed : ordered) {
    for (PackageConfig& each : one_for_each_wheel(listed)) {
      StagedPackage& package = packages.emplace_back(graph, std::move(each));
      package.payload().gpus = config.gpus_of(listed);
      if (!listed.wheel.empty()) add_wheel(package);
      if (!listed.components.empty()) add_components(package, rocm_tree_for_components(config), config.rules);
      add_mapped_files(package);
    }
  }
  return packages;
}

// Checksums the libraries that a format may rename, for their unique names. A CRC is enough, since a name has
// room for only 32 bits, and it takes no longer than reading the file.
void add_checksums(const StagedPackage& package) {
  std::vector<std::pair<const Content*, uint32_t*>> libraries;
  for (const FileId id : package.files())
    if (may_be_renamed(package[id]))
      libraries.emplace_back(&package[id].content, &package.payload().linking[id].checksum.emplace());
  parallel_for(libraries.size(), [&](size_t i) {
    uint32_t& checksum = *libraries[i].second;
    libraries[i].first->for_each_block([&](std::string_view block) { checksum = crc32_of(block, checksum); });
  });
}

void warn_of_unused_excludes(const Config& config, StageContext& context) {
  for (const PackageConfig& package : config.packages) {
    for (const std::string& pattern : package.exclude) {
      // If the build machine has a library of that name, the exclude is no misspelling. The code may open it
      // by a name that it puts together at run time.
      if (!context.used_excludes.insert(pattern).second || !find_system_library(pattern).empty()) continue;
      context.diagnostics.warning(
          {.message = fmt::format("the exclude {} matches no library", pattern),
           .help = "it is matched against names such as libfoo.so.1 or, if it has a slash, against paths; "
                   "`*` stands for any text"});
    }
  }
}

void warn_of_unused_pins(const Config& config, std::set<std::string> used, Diagnostics& diagnostics) {
  for (const PackageConfig& package : config.packages) {
    for (const auto& [name, limits] : package.pins) {
      if (!used.insert(name).second) continue;
      diagnostics.warning({.message = fmt::format("the pin of {} matches no dependency", name),
                           .help = "`rockpack build --dry-run` lists each package's requirements"});
    }
  }
}

// A package that is not made from a wheel takes the tree name of its first sibling that has one. A package
// with no native code takes a sibling's architecture. Throws if two packages need each other.
void inherit_from_siblings(PackageGraph& graph) {
  std::set<PackageId> done;
  for (const PackageId id : graph.packages()) {
    Payload& payload = graph[id];
    for (const PackageId sibling : graph.siblings(id)) {
      if (!done.contains(sibling)) {
        throw Error(Diagnostic{.message = fmt::format("{} and {} need each other", graph[sibling].config.name,
                                                      payload.config.name),
                               .help = "put the libraries that need each other into one package"},
                    ExitCode::usage);
      }
      if (!payload.wheel && payload.tree_name.empty()) payload.tree_name = graph[sibling].tree_name;
      if (payload.architecture.empty()) payload.architecture = graph[sibling].architecture;
    }
    if (!payload.wheel && payload.tree_name.empty()) payload.tree_name = payload.config.name;
    done.insert(id);
  }
}

}  // namespace

PackageGraph stage(const Config& config, Environment& environment, Reporter& reporter) {
  const PassTimer timer(reporter, "stage");
  PackageGraph graph;
  StageContext context{.rules = config.rules,
                       .tree = named_rocm_tree(config),
                       .loader = config.loader,
                       .environment = environment};
  std::deque<StagedPackage> packages = read_inputs(config, graph);
  std::set<std::string> used_pins;

  for (StagedPackage& package : packages) disable_compiler_programs(package, siblings_of(package, packages));
  for (StagedPackage& package : packages)
    normalize_symlinks(package, siblings_of(package, packages), context.diagnostics);
  for (StagedPackage& package : packages) package.read_new_files(config.rules);
  for (StagedPackage& package : packages) resolve_symlinks(package, siblings_of(package, packages));
  for (StagedPackage& package : packages) {
    package.payload().architecture = architecture_of(package, context.diagnostics);
    Closure(package, siblings_of(package, packages), context).complete();
    find_device_packages(package, environment, config.rules);
    add_cmake_siblings(package, siblings_of(package, packages));
  }
  for (StagedPackage& package : packages) {
    leave_shared_data(package, siblings_of(package, packages));
    used_pins.merge(apply_pins(package, config.rules, context.diagnostics));
    cut_bundled_archives(package, config.rules);
    add_run_time_headers(package, config.rules, context.diagnostics);
    add_variables(package, config.rules, context.diagnostics);
    add_checksums(package);
    attach_origins(package, environment, config.rules);
    warn_of_compiled_paths(package, context.diagnostics);
    report_decisions(graph, package.id(), reporter);
  }
  warn_of_unused_excludes(config, context);
  warn_of_unused_pins(config, used_pins, context.diagnostics);
  inherit_from_siblings(graph);

  context.diagnostics.throw_if_errors(ExitCode::failed);
  for (const Diagnostic& warning : context.diagnostics.all()) reporter.diagnostic(warning);
  return graph;
}

}  // namespace rockpack
