#include "core/plan/split_gpus.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/graph_walk.h"
#include "base/lists.h"
#include "base/parallel.h"
#include "base/text.h"
#include "core/environment/machine.h"
#include "core/plan/gpu_shares.h"
#include "core/rocm/device_code.h"
#include "core/rocm/gpus.h"
#include "core/rocm/libraries.h"
#include "core/rocm/splitting.h"
#include "core/rocm/thinning.h"
#include "core/stage/variables.h"
#include "formats/cache_folder.h"
#include "formats/core_metadata.h"

namespace rockpack {
namespace {

constexpr std::string_view python_check =
#include "embedded/check_device_packages.py.inc"
    ;

void require_gpus_to_split(const PackageGraph& graph, const Config& config) {
  const auto refuse = [](std::string message, std::string help) {
    return Error(Diagnostic{.message = std::move(message), .help = std::move(help)}, ExitCode::usage);
  };
  std::vector<GpuSpec> specs;
  for (const PackageId id : graph.packages()) append(specs, graph[id].gpus);
  if (config.each_gpu)
    throw refuse("--split-gpus and --each-gpu exclude each other",
                 "with --split-gpus, one index serves every GPU");
  if (specs.empty()) throw refuse("--split-gpus needs GPUs", "name them with --gpu or `gpus:`");
  for (const GpuSpec& spec : specs)
    if (spec.is_nvidia())
      throw refuse("--split-gpus cannot make a device package for " + spec.name, "build for it separately");
}

MailHeaders metadata_of(const PackageGraph& graph, PackageId package) {
  for (const FileId id : graph[package].files)
    if (graph[id].area == Area::dist_info && graph[id].path == "METADATA")
      return MailHeaders(graph[id].content.text());
  return MailHeaders();
}

// Returns the package's siblings, and the other packages of the build that its METADATA requires.
std::vector<PackageId> needed_by(const PackageGraph& graph, PackageId package) {
  std::vector<PackageId> needed = graph.siblings(package);
  std::set<std::string> names;
  for (const std::string& line : metadata_of(graph, package).all("Requires-Dist"))
    if (const Requirement requirement = parse_requirement(line); applies(requirement, {}))
      names.insert(normalize_project_name(requirement.name));
  for (const PackageId other : graph.packages())
    if (can_provide(graph[other], graph[package]) &&
        names.erase(normalize_project_name(graph[other].config.name)) > 0)
      needed.push_back(other);
  return needed;
}

// Whether the package has device code, or has a dependency that has device packages. Throws if it was split
// before.
bool has_code_itself(const PackageGraph& graph, PackageId package) {
  for (const FileId id : graph[package].files) {
    if (!graph[id].device_code || graph[id].device_code->split_build.empty()) continue;
    throw Error(
        Diagnostic{.message = fmt::format("{} is split already: its device packages have the code of {}",
                                          graph[package].config.name, graph[id].path),
                   .help = "give rockpack the build that it was made from"},
        ExitCode::usage);
  }
  return !graph[package].device_packages.empty() || std::ranges::any_of(graph[package].files, [&](FileId id) {
    return graph[id].device_code != nullptr;
  });
}

// Returns the part of `code` that is enough to identify it. For a single compressed bundle that is the
// header, which has a hash of the rest.
Content telling_part(const Content& code, size_t bundle_count) {
  constexpr uint64_t longest_header = 32;
  return bundle_count == 1 && is_compressed_bundle(code)
             ? code.slice(0, std::min(code.size(), longest_header))
             : code;
}

// Returns the name of the build, by which the loader tells whether a device package belongs to its host
// package. It is a hash of the package's name, version, device code and per-GPU data, so the same inputs give
// the same name.
std::string name_build(const PackageGraph& graph, PackageId host, const Shares& shares, CacheFolder& cache) {
  std::vector<std::string> parts;
  std::vector<Content> code;
  for (const auto& [label, share] : shares.by_label) {
    parts.push_back(label);
    parts.insert(parts.end(), share.processors.begin(), share.processors.end());
    for (const FileId id : share.files) {
      const StagedFile& file = graph[id];
      parts.push_back(file.path + " " + file.link_target);
      code.push_back(telling_part(file.content, file.device_code ? file.device_code->bundle_count : 0));
    }
    for (const auto& [number, bundle] : share.bundles) {
      parts.push_back(std::to_string(number));
      code.push_back(telling_part(bundle.stored, 1));
    }
  }
  const size_t first = parts.size();
  parts.resize(first + code.size());
  parallel_for(code.size(), [&](size_t i) {
    const std::string known = cache.is_used() ? cache.key_of(code[i]).sha256 : "";
    parts[first + i] = known.empty() ? sha256(code[i]) : known;
  });
  for (const SplitLibrary& library : shares.libraries)
    parts.push_back(fmt::format("{} {}", graph[library.file].path, library.bundle_count));
  parts.push_back(graph[host].config.name + " " + graph[host].config.version);
  return to_hex(sha256(join(parts, "\n"))).substr(0, build_name_length);
}

// Turns one package into a host package, and adds its device packages to the graph.
class HostSplit {
 public:
  HostSplit(PackageGraph& graph, PackageId host, const Shares& shares, const Rules& rules, std::string build)
      : graph_(graph), host_(host), shares_(shares), rules_(rules), build_(std::move(build)) {}

  void run() {
    parts_.list = graph_.add_file(
        host_,
        {.area = Area::bundled, .path = "lib/" + device_list_name(build_), .reason = {Reason::Kind::split}});
    add_checks();
    for (const std::string& processor : shares_.processors)
      parts_.devices[processor] = add_device_package(processor, shares_.by_label.at(processor));
    for (const auto& [label, share] : shares_.by_label) {
      if (shares_.processors.contains(label)) continue;
      const PackageId shared = add_device_package(label, share);
      for (const std::string& processor : share.processors)
        graph_.add_sibling(parts_.devices.at(processor), shared);
    }
    std::erase_if(graph_[host_].files,
                  [&](FileId id) { return graph_[id].package != host_ || shares_.dropped.contains(id); });
    graph_[host_].device_packages.clear();
    graph_[host_].split_role = SplitRole::host;
    graph_[host_].as_host = std::move(parts_);
  }

 private:
  // Returns the package's own programs and libraries that are not split, but may cause its kernel files to be
  // read. They are made to need the loader too. If some library is split, and so brings in the loader anyway,
  // only those that link to HIP count.
  std::vector<FileId> readers() const {
    std::vector<FileId> files = graph_[host_].files;
    std::erase_if(files, [&](FileId id) {
      const StagedFile& file = graph_[id];
      return file.reason.kind != Reason::Kind::input || !file.elf || !file.elf->is_dynamic() ||
             !same_architecture(*file.elf, *own_elf()) ||
             std::ranges::count(shares_.libraries, id, &SplitLibrary::file) > 0 ||
             (!shares_.libraries.empty() && std::ranges::none_of(file.elf->needed, is_hip_runtime));
    });
    return files;
  }

  // An installer may leave the kernel files of another build in place, so something has to check them before
  // they are used. That is the loader or, in a package with no native code, a Python module that is imported
  // first.
  void add_checks() {
    const bool has_files =
        std::ranges::any_of(shares_.by_label, [](const auto& each) { return !each.second.files.empty(); });
    const std::vector<FileId> users = has_files ? readers() : std::vector<FileId>();
    if (!shares_.libraries.empty() || !users.empty()) {
      const FileId loader = add_loader();
      redirect_libraries(loader);
      for (const FileId id : users) graph_[id].uses.push_back({graph_[loader].name(), Provider::of(loader)});
    } else if (const std::string name = "_rockpack_device_" + build_;
               has_files && import_first(graph_, host_, name)) {
      const std::string package = normalize_project_name(graph_[host_].config.name);
      graph_.add_file(host_, {.area = Area::site_packages,
                              .path = name + ".py",
                              .content = Content::of_bytes(replace_all(
                                  replace_all(python_check, "{package}", package), "{build}", build_)),
                              .reason = {Reason::Kind::split}});
    }
  }

  FileId add_loader() {
    const Content content = own_library("librockpack-device.so", "--split-gpus");
    StagedFile loader{.area = Area::bundled,
                      .path = "lib/" + loader_name(build_),
                      .content = content,
                      .executable = true,
                      .is_rocm = true,
                      .elf = std::make_shared<const ElfInfo>(read_elf(content, loader_name(build_))),
                      .reason = {Reason::Kind::split}};
    for (const std::string& needed : loader.elf->needed) loader.uses.push_back({needed});
    // A variable with a fixed value may change which GPUs there are, so it has to be set first.
    for (const VariableSetter& setter : graph_[host_].variable_setters) {
      const auto is_fixed = [](const PackageVariable& variable) { return variable.value.has_value(); };
      if (graph_[setter.file].elf && std::ranges::any_of(setter.variables, is_fixed))
        loader.uses.push_back({graph_[setter.file].name(), Provider::of(setter.file)});
    }
    return graph_.add_file(host_, std::move(loader));
  }

  // Makes each split library need the loader, and notes the edits that put references in place of its
  // bundles.
  void redirect_libraries(FileId loader) {
    for (const SplitLibrary& library : shares_.libraries) {
      StagedFile& file = graph_[library.file];
      parts_.edits[library.file] =
          split_edits(file.path, file.content, *file.elf, {build_, library.first_bundle});
      file.uses.push_back({graph_[loader].name(), Provider::of(loader)});
      DeviceCode code = without_bundles(*file.device_code);
      for (uint64_t i = 0; i < library.bundle_count; ++i)
        count_reference(code, {build_, library.first_bundle + i});
      file.device_code = std::make_shared<const DeviceCode>(std::move(code));
    }
  }

  // Returns the item of --gpu, such as a family, through which these targets are in the build. A member of a
  // family can be released when another member passes. A GPU that is also named by itself has to pass by
  // itself, and so gets "".
  std::string family_of(const std::vector<std::string>& targets) const {
    std::string family;
    for (const GpuSpec& spec : graph_[host_].gpus) {
      if (std::ranges::find_first_of(spec.targets, targets) == spec.targets.end()) continue;
      if (spec.targets.size() == 1) return "";
      if (family.empty()) family = spec.name;
    }
    return family;
  }

  PackageId add_device_package(const std::string& label, const Share& share) {
    const Payload& host = graph_[host_];
    const Processors& processors = share.processors;
    Payload payload{.config = host.config,
                    .role = host.role,
                    .wheel = host.wheel,
                    .architecture = host.architecture,
                    .tree_name = host.tree_name,
                    .build_prefixes = host.build_prefixes,
                    .search_path = host.search_path,
                    .split_role = processors.contains(label) ? SplitRole::device : SplitRole::shared,
                    .as_device = {.host = host_, .origins = share.origins}};
    for (const std::string& target : amd_targets(host.gpus))
      if (processors.contains(processor_of(target))) payload.gpus.push_back(GpuSpec::of_target(target));
    payload.config.name = device_package_name(host.config.name, label);
    payload.config.summary = fmt::format("The device code of {} for {}", host.config.name,
                                         join({processors.begin(), processors.end()}, ", "));
    payload.config.version_files.clear();
    if (payload.wheel) payload.wheel->name.name = payload.config.name;
    if (payload.split_role == SplitRole::device) {
      const std::vector<std::string> targets = amd_targets(payload.gpus);
      payload.as_device.family = family_of(targets);
      for (const DevicePackage& dependency : host.device_packages)
        if (std::ranges::any_of(dependency.targets, wanted_by(targets, rules_)))
          payload.device_packages.push_back(dependency);
    }

    const PackageId id = graph_.add_package(std::move(payload));
    graph_.add_sibling(id, host_);
    for (const FileId file : share.files) {
      graph_[file].package = id;
      graph_[id].files.push_back(file);
    }
    add_code_file(id, share);
    if (host.wheel) add_metadata(id);
    return id;
  }

  // Every device package gets a code file. Even one with no bundles shows the loader that the package is
  // installed, and which build it is from.
  void add_code_file(PackageId id, const Share& share) {
    CodeFile file{build_, shares_.bundle_count, share.bundles};
    for (const SplitLibrary& library : shares_.libraries) file.library_starts.insert(library.first_bundle);
    const std::string path = "lib/" + normalize_project_name(graph_[id].config.name) + code_file_suffix;
    graph_[id].as_device.code_file = graph_.add_file(
        id, {.area = Area::bundled,
             .path = path,
             .content = to_content(file),
             .device_code = std::make_shared<const DeviceCode>(describe_code_file(file, path, rules_)),
             .reason = {Reason::Kind::split}});
    for (const auto& [number, bundle] : share.bundles)
      append(graph_[graph_[id].as_device.code_file].debug_files, bundle.debug_files);
  }

  // If the host package is made from a wheel, the formats get its device packages as wheels too. Their
  // METADATA has the same authors, licence and Requires-Python.
  void add_metadata(PackageId id) {
    const MailHeaders hosts = metadata_of(graph_, host_);
    const PackageConfig& config = graph_[id].config;
    MailHeaders metadata;
    metadata.add("Metadata-Version", hosts.first("Metadata-Version").value_or("2.1"));
    metadata.add("Name", config.name);
    metadata.add("Version", config.version);
    metadata.add("Summary", config.summary);
    for (const char* field : {"Home-page", "Project-URL", "Author", "Author-email", "License",
                              "License-Expression", "License-File", "Requires-Python"})
      metadata.set_all(field, hosts.all(field));
    graph_.add_file(
        id, {.area = Area::dist_info, .path = "METADATA", .content = Content::of_bytes(metadata.text())});
    for (const FileId file : graph_[host_].files) {
      const auto is_it = [&](const std::string& name) {
        return ("/" + graph_[file].path).ends_with("/" + name);
      };
      if (graph_[file].area == Area::dist_info && std::ranges::any_of(hosts.all("License-File"), is_it))
        graph_.add_file(id, graph_[file]);
    }
  }

  PackageGraph& graph_;
  PackageId host_;
  const Shares& shares_;
  const Rules& rules_;
  std::string build_;
  HostParts parts_;
};

// If a host package needs another, each of its device packages needs the other's device package for the same
// GPU. A device package also needs whichever package has the target of one of its symlinks. An edge that
// would close a cycle is left out.
void connect_device_packages(PackageGraph& graph, const std::map<PackageId, std::vector<PackageId>>& needs) {
  const auto connect = [&](PackageId package, PackageId needed) {
    const auto siblings = [&](PackageId each) { return graph.siblings(each); };
    if (needed != package && std::ranges::count(reachable_from(needed, siblings), package) == 0)
      graph.add_sibling(package, needed);
  };
  for (const PackageId package : graph.packages()) {
    const Payload& payload = graph[package];
    if (!has_host(payload.split_role)) continue;
    for (const FileId id : graph[package].files)
      if (graph[id].resolves_to) connect(package, graph[*graph[id].resolves_to].package);
    if (payload.split_role == SplitRole::shared) continue;
    // If the other host package lacks this GPU, the coverage check reports that.
    const std::string processor = processor_of(payload.gpus.front().name);
    for (const PackageId needed : needs.at(payload.as_device.host))
      if (graph[needed].as_host.devices.contains(processor))
        connect(package, graph[needed].as_host.devices.at(processor));
  }
}

void refuse_taken_names(const PackageGraph& graph) {
  std::set<std::string> names;
  for (const PackageId id : graph.packages())
    if (!has_host(graph[id].split_role)) names.insert(normalize_project_name(graph[id].config.name));
  for (const PackageId id : graph.packages()) {
    if (!has_host(graph[id].split_role) || !names.contains(normalize_project_name(graph[id].config.name)))
      continue;
    throw Error(Diagnostic{.message = fmt::format(
                               "the build has a package {}, and --split-gpus makes one of that name",
                               graph[id].config.name),
                           .help = "rename it, or build without --split-gpus"},
                ExitCode::usage);
  }
}

}  // namespace

PackageGraph split_gpus(PackageGraph graph, const Config& config, const WriteSettings& settings,
                        Reporter& reporter) {
  if (!config.split_gpus) return graph;
  const PassTimer timer(reporter, "split");
  require_gpus_to_split(graph, config);
  std::map<PackageId, std::vector<PackageId>> needs;
  std::set<PackageId> with_code;
  for (const PackageId id : graph.packages()) {
    needs[id] = needed_by(graph, id);
    if (has_code_itself(graph, id) && !graph[id].gpus.empty()) with_code.insert(id);
  }
  // A package with no code of its own becomes a host package too if it needs one, so that its extras bring
  // the device packages of all that it uses.
  std::vector<PackageId> hosts = graph.packages();
  std::erase_if(hosts, [&](PackageId id) {
    if (graph[id].gpus.empty()) return true;
    return !with_code.contains(id) &&
           std::ranges::none_of(reachable_from(id, [&](PackageId each) { return needs.at(each); }),
                                [&](PackageId each) { return with_code.contains(each); });
  });

  CacheFolder cache(settings);
  for (const auto& [host, shares] : share_out(graph, hosts, config, settings, reporter))
    HostSplit(graph, host, shares, config.rules, name_build(graph, host, shares, cache)).run();
  connect_device_packages(graph, needs);
  refuse_taken_names(graph);
  return graph;
}

}  // namespace rockpack
