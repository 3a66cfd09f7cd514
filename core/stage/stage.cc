#include "core/stage/stage.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/glob.h"
#include "base/text.h"
#include "core/stage/closure.h"
#include "core/stage/compiled_prefixes.h"
#include "core/stage/inputs.h"
#include "core/stage/origins.h"
#include "core/stage/symlinks.h"

namespace rockpack {
namespace {

// What tells manylinux_2_28_x86_64 from linux_aarch64, and not from linux_x86_64.
std::string tag_ending(const WheelName& wheel) { return split(wheel.platform_tags.front(), "_").back(); }

// A wheel supplies only wheels that it can be installed beside.
bool can_supply(const Payload& supplier, const Payload& user) {
  if (supplier.package.name == user.package.name) return false;
  if (!supplier.wheel) return true;
  if (!user.wheel) return false;
  const WheelName& wheel = *supplier.wheel;
  if (tag_ending(wheel) != "any" && tag_ending(wheel) != tag_ending(*user.wheel)) return false;
  const bool fits_any_python =
      std::ranges::count(wheel.python_tags, "py3") > 0 && std::ranges::count(wheel.abi_tags, "none") > 0;
  // cp39 sorts before cp310 by its length.
  const auto order = [](const WheelName& each) {
    return std::pair(each.python_tags.front().size(), each.python_tags.front());
  };
  const bool fits_later_pythons =
      std::ranges::count(wheel.abi_tags, "abi3") > 0 && !user.wheel->abi_tags.front().ends_with('t');
  return fits_any_python || (fits_later_pythons && order(wheel) <= order(*user.wheel)) ||
         (user.wheel->python_tags == wheel.python_tags && user.wheel->abi_tags == wheel.abi_tags);
}

std::vector<const StagedPackage*> siblings_of(const StagedPackage& package,
                                              const std::vector<StagedPackage>& all) {
  std::vector<const StagedPackage*> siblings;
  for (const StagedPackage& other : all) {
    // A ROCm tree's parts never need an application.
    const bool is_above =
        package.payload.role != Role::application && other.payload.role == Role::application;
    if (!is_above && can_supply(other.payload, package.payload)) siblings.push_back(&other);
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

std::vector<StagedPackage> read_inputs(const Config& config) {
  std::vector<StagedPackage> packages;
  for (const PackageConfig& listed : config.packages) {
    for (PackageConfig& each : one_for_each_wheel(listed)) {
      StagedPackage& package = packages.emplace_back();
      package.payload.package = std::move(each);
      if (!listed.wheel.empty()) add_wheel(package);
      if (!listed.components.empty()) add_components(package, rocm_tree_for_components(config), config.rules);
      add_mapped_files(package);
    }
  }
  // What a ROCm package bundles is then there for the packages above it.
  std::ranges::stable_sort(packages, {}, [](const StagedPackage& package) {
    const bool holds_hip = std::ranges::count(package.payload.package.components, "hip-runtime") > 0;
    return std::pair(package.payload.role == Role::application, !holds_hip);
  });
  return packages;
}

void set_architecture(Payload& payload) {
  const Entry* first = nullptr;
  for (const Entry& entry : payload.entries) {
    if (!entry.elf || entry.elf->kind == ElfKind::device_code || entry.elf->kind == ElfKind::other) continue;
    if (first == nullptr) first = &entry;
    if (same_architecture(*first->elf, *entry.elf)) continue;
    throw Error(Diagnostic{.message = payload.package.name + " has files for two architectures",
                           .notes = {first->path + " is for " + architecture_name(*first->elf),
                                     entry.path + " is for " + architecture_name(*entry.elf)},
                           .help = "leave one out with `omit:`"});
  }
  if (first != nullptr) payload.architecture = architecture_name(*first->elf);
}

void warn_of_unused_excludes(const Config& config, StageContext& context) {
  for (const PackageConfig& package : config.packages) {
    for (const std::string& pattern : package.exclude) {
      if (!context.used_excludes.insert(pattern).second) continue;
      context.diagnostics.warning(
          {.message = fmt::format("the exclude {} matches no library", pattern),
           .help = "it is matched against names such as libfoo.so.1; `*` stands for any text"});
    }
  }
}

// `chain` holds the packages that wait for this one.
void place_after_siblings(size_t index, std::vector<Payload>& payloads, std::vector<size_t>& chain,
                          std::vector<size_t>& order) {
  if (std::ranges::count(order, index) > 0) return;
  Payload& payload = payloads[index];
  if (std::ranges::count(chain, index) > 0) {
    throw Error(Diagnostic{.message = fmt::format("{} and {} need each other", payload.package.name,
                                                  payloads[chain.back()].package.name),
                           .help = "put the libraries that need each other into one package"},
                ExitCode::usage);
  }
  chain.push_back(index);
  for (const Dependency& dependency : payload.dependencies) {
    if (dependency.kind != Provider::Kind::sibling) continue;
    const size_t sibling = find_sibling(payloads, payload, dependency.name);
    place_after_siblings(sibling, payloads, chain, order);
    if (!payload.wheel && payload.tree_name.empty()) payload.tree_name = payloads[sibling].tree_name;
    if (payload.architecture.empty()) payload.architecture = payloads[sibling].architecture;
  }
  if (!payload.wheel && payload.tree_name.empty()) payload.tree_name = payload.package.name;
  chain.pop_back();
  order.push_back(index);
}

std::vector<Payload> in_dependency_order(std::vector<Payload> payloads) {
  std::vector<size_t> chain;
  std::vector<size_t> order;
  for (size_t index = 0; index < payloads.size(); ++index)
    place_after_siblings(index, payloads, chain, order);
  std::vector<Payload> ordered;
  for (const size_t index : order) ordered.push_back(std::move(payloads[index]));
  return ordered;
}

}  // namespace

size_t find_sibling(const std::vector<Payload>& payloads, const Payload& payload, const std::string& name) {
  return std::ranges::find_if(
             payloads,
             [&](const Payload& other) { return other.package.name == name && can_supply(other, payload); }) -
         payloads.begin();
}

std::vector<Payload> stage_packages(const Config& config, Diagnostics& diagnostics) {
  StageContext context{.rules = config.rules,
                       .tree = named_rocm_tree(config),
                       .distributions = PythonDistributions(config.python),
                       .diagnostics = diagnostics};
  std::vector<StagedPackage> packages = read_inputs(config);
  for (StagedPackage& package : packages)
    normalize_symlinks(package, siblings_of(package, packages), diagnostics);
  for (StagedPackage& package : packages) package.read_new_entries(config.rules);
  for (StagedPackage& package : packages) resolve_symlinks(package, siblings_of(package, packages));
  for (StagedPackage& package : packages) {
    set_architecture(package.payload);
    Closure(package, siblings_of(package, packages), context).complete();
    attach_origins(package.payload, context.conda, config.rules);
    warn_of_compiled_prefixes(package.payload, diagnostics);
  }
  warn_of_unused_excludes(config, context);

  std::vector<Payload> payloads;
  for (StagedPackage& package : packages) payloads.push_back(std::move(package.payload));
  return in_dependency_order(std::move(payloads));
}

}  // namespace rockpack
