#include "core/report/inspection.h"

#include <fmt/core.h>

#include <set>

#include "base/digest.h"
#include "base/file.h"
#include "base/glob.h"
#include "base/interrupt.h"
#include "base/lists.h"
#include "base/parallel.h"
#include "base/text.h"
#include "core/check/check.h"
#include "core/dist/evidence_files.h"
#include "core/gate/gpu_verdict.h"
#include "core/rocm/coverage.h"
#include "core/rocm/device_code.h"
#include "core/rocm/splitting.h"

namespace rockpack {
namespace {

Inspection identify(const fs::path& path) {
  const Content content = Content::of_file(path);
  return {.file = path.filename(), .size = content.size(), .sha256 = to_hex(sha256(content))};
}

// Empty unless the file is ELF or holds device code.
std::optional<Package> read_native_file(const fs::path& path, const Rules& rules) {
  const std::string name = path.filename();
  Package package{.name = name,
                  .files = {{.archive_path = name, .install_path = name, .content = Content::of_file(path)}}};
  read_native_facts(package, rules);
  if (!package.files[0].elf && !package.files[0].device_code) return std::nullopt;
  return package;
}

// Adds the kpack archives that a single library refers to, since they decide which GPUs it runs on.
Package with_kpack_archives(Package lone, const fs::path& path, const Rules& rules) {
  const fs::path folder = fs::canonical(path).parent_path();
  for (const std::string& glob : std::vector(lone.files[0].device_code->kpack_globs)) {
    for (const fs::path& archive : expand_glob((folder / glob).lexically_normal())) {
      const std::string name = glob.starts_with('/') ? archive : archive.lexically_relative(folder);
      const Content content = Content::of_file(archive);
      lone.files.push_back({.archive_path = name,
                            .install_path = name,
                            .content = content,
                            .device_code = read_device_code(name, content, nullptr, rules)});
    }
  }
  return lone;
}

// Finds the facts of an archive that has no record from its files. Its terms come from the config, as they do
// in `verify`.
void describe_needs(Inspection& inspection, const Config& config, Reporter& reporter) {
  Environment environment(config.python, reporter);
  Subject subject{
      .package = &inspection.package,
      .terms = std::make_shared<const Terms>(config.terms_for(config.package_for(inspection.file))),
      .rocm = config.rocm};
  // A damaged archive is still worth a look.
  try {
    inspection.facts = describe(std::move(subject), environment)->facts;
  } catch (const Error& error) {
    throw_if_interrupted();
    inspection.problems.push_back(fmt::format("its needs cannot be found: {}", error.what()));
  }
}

// Installs the archive into `folder`, where its files' content can be read for as long as the folder lasts.
// The prefix has the same length as in a workspace of `verify`, so that the files which have it written into
// them get the same size in both.
Installation unpack_into(const TemporaryFolder& folder, const fs::path& archive, const Format& format,
                         const Rules& rules, const WriteSettings& cache) {
  fs::create_directory(folder.path() / "prefix");
  Installation installed = format.install(archive, {.prefix = folder.path() / "prefix"});
  read_native_facts(installed, rules, cache);
  return installed;
}

// Fills in the inspection's package, from the cache's note if there is one. If `kept` is given, the caller
// needs the files themselves, so the archive is always unpacked into that folder.
void read_archive(Inspection& inspection, const fs::path& path, const Format& format, const Rules& rules,
                  const InspectContext& context, const TemporaryFolder* kept = nullptr) {
  const ContentsNote note(path, inspection.sha256, format, rules, context.cache);
  std::optional<ArchiveContents> contents = kept == nullptr ? note.read() : std::nullopt;
  if (contents) {
    inspection.details.read_exports = [path, format, rules, cache = context.cache] {
      const TemporaryFolder folder;
      return exports_of(unpack_into(folder, path, format, rules, cache));
    };
  } else {
    const TemporaryFolder own;
    const TemporaryFolder& folder = kept == nullptr ? own : *kept;
    Installation installed = unpack_into(folder, path, format, rules, context.cache);
    note.write(installed, {folder.path() / "prefix"});
    if (context.with_details)
      inspection.details.read_exports = [read = exports_of(installed)] { return read; };
    contents = context.with_details ? read_contents(std::move(installed), folder.path() / "prefix")
                                    : ArchiveContents{std::move(installed)};
  }
  append(inspection.problems, contents->package.problems);
  if (context.with_details) add_details(inspection, *contents);
  inspection.package = std::move(static_cast<Package&>(contents->package));
}

void attach_record(Inspection& inspection, const Manifest& manifest, ArtifactId id,
                   const ArtifactEvidence& found) {
  const ArtifactRecord& record = manifest[id];
  if (record.archive.sha256 != inspection.sha256) {
    inspection.problems.emplace_back(
        "it has changed since it was built, so its record and evidence do not apply");
    return;
  }
  inspection.record = record;
  inspection.facts = record.facts;
  if (!found.problem.empty()) inspection.problems.push_back(found.problem);
  for (const Evidence& run : found.runs)
    if (run.sha256 == inspection.sha256)
      void_if_outdated(inspection.evidence.emplace_back(run), manifest, id);
}

Inspection inspect_artifact(const Manifest& manifest, ArtifactId id, const ArtifactEvidence& evidence,
                            const InspectContext& context) {
  const ArtifactRecord& record = manifest[id];
  const bool present = record.has_file() && fs::exists(archive_path(record));
  Inspection inspection = present ? identify(archive_path(record)) : Inspection{.record = record};
  inspection.file = fs::path(record.gpu_folder) / (record.file.empty() ? record.name : record.file);
  inspection.package = {.format = record.format,
                        .name = record.name,
                        .version = record.version,
                        .platform = record.platform,
                        .python = record.python,
                        .requirements = record.requirements};
  if (!present) {
    if (record.is_built()) inspection.problems.emplace_back("its file is not in the dist");
    return inspection;
  }
  attach_record(inspection, manifest, id, evidence);
  // One unreadable package is no reason to hide the others.
  try {
    read_archive(inspection, archive_path(record), context.formats.named(record.format),
                 record.terms ? record.terms->rules : context.config.rules, context);
  } catch (const Error& error) {
    throw_if_interrupted();
    inspection.problems.push_back(fmt::format("its files cannot be listed: {}", error.what()));
  }
  return inspection;
}

// Sets Inspection::joined for a host package or a device package. The shared packages that the device
// packages need are joined too.
void join_split(Inspection& inspection, const Manifest& manifest, ArtifactId id,
                const std::function<Package(ArtifactId)>& package_of) {
  const std::optional<ArtifactId> host =
      manifest[id].split_role == SplitRole::host ? id : manifest.host_of(id);
  if (!host || manifest[id].split_role == SplitRole::shared) return;
  std::set<ArtifactId> parts;
  for (const ArtifactId device : host == id ? manifest.device_packages_of(id) : std::vector{id}) {
    parts.insert(device);
    for (const ArtifactId sibling : manifest.siblings(device))
      if (manifest.host_of(sibling) == host) parts.insert(sibling);
  }
  Package joined = package_of(*host);
  for (const ArtifactId part : parts) {
    Package device = package_of(part);
    if (device.files.empty() || joined.files.empty()) continue;
    if (const auto problem = join_device_package(joined, device)) inspection.problems.push_back(*problem);
  }
  inspection.joined = std::move(joined);
}

Inspection inspect_file(const fs::path& path, const InspectContext& context) {
  const Config& config = context.config;
  const Rules& rules = config.rules;
  Inspection inspection = identify(path);
  if (std::optional<Package> lone = read_native_file(path, rules)) {
    inspection.package = std::move(*lone);
    if (const auto& code = inspection.package.files[0].device_code; code && !code->kpack_globs.empty())
      inspection.joined = with_kpack_archives(inspection.package, path, rules);
    if (context.with_details) add_details(inspection, read_contents({inspection.package}, {}));
    inspection.details.read_exports = [package = inspection.package] { return exports_of(package); };
    return inspection;
  }
  const auto found = Dist::find_around(path, context.reporter);
  // Without a record, the needs are found from the files. Only `diff` asks for the details, and it does not
  // show the needs.
  const bool finds_needs =
      !context.with_details && (!found || found->first[found->second].archive.sha256 != inspection.sha256);
  const TemporaryFolder folder;
  // Two formats may share a suffix, and a record says which one made the archive.
  const Format& format =
      found ? context.formats.named(found->first[found->second].format) : context.formats.for_archive(path);
  read_archive(inspection, path, format, rules, context, finds_needs ? &folder : nullptr);
  if (found) {
    const auto& [manifest, id] = *found;
    attach_record(inspection, manifest, id, evidence_in_dist(manifest[id].root, manifest)[id]);
    InspectContext plain = context;
    plain.with_details = false;
    join_split(inspection, manifest, id, [&, &all = manifest, own = id](ArtifactId each) {
      return each == own ? inspection.package : inspect_artifact(all, each, {}, plain).package;
    });
  }
  if (finds_needs) describe_needs(inspection, config, context.reporter);
  return inspection;
}

std::string describe_elf(const ElfInfo& elf) {
  switch (elf.kind) {
    case ElfKind::shared_library:
      return "shared library, " + architecture_name(elf);
    case ElfKind::executable:
      return "executable, " + architecture_name(elf);
    case ElfKind::static_executable:
      return "static executable, " + architecture_name(elf);
    case ElfKind::device_code:
      return "GPU code object";
    case ElfKind::other:
      break;
  }
  return "ELF file that the loader does not load";
}

}  // namespace

std::vector<Inspection> inspect(const fs::path& path, const InspectContext& context) {
  if (!fs::is_directory(path)) return {inspect_file(path, context)};
  const Manifest manifest = Dist(path, context.formats, context.reporter).read();
  const IdTable<ArtifactId, ArtifactEvidence> evidence = evidence_in_dist(path, manifest);
  std::vector<Inspection> inspections(manifest.size());
  parallel_for(inspections.size(), [&](size_t i) {
    const auto id = static_cast<ArtifactId>(i);
    inspections[i] = inspect_artifact(manifest, id, evidence[id], context);
  });
  const auto package_of = [&](ArtifactId id) { return inspections[static_cast<size_t>(id)].package; };
  for (const ArtifactId id : manifest.ids())
    join_split(inspections[static_cast<size_t>(id)], manifest, id, package_of);
  return inspections;
}

std::vector<Saving> savings_of(const Inspection& inspection) {
  return find_savings(inspection.package,
                      inspection.record ? inspection.record->added_files : std::vector<RecordedFile>());
}

std::vector<std::string> outside_libraries(const Package& package) {
  const std::map<std::string, size_t> held = libraries_by_name(package);
  std::set<std::string> names;
  for (const PackageFile& file : package.files) {
    if (!file.elf) continue;
    for (const std::string& name : file.elf->needed) {
      if (!held.contains(name)) names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

std::vector<std::pair<std::string, std::string>> summary_of(const Inspection& inspection,
                                                            const Config& config) {
  const Package& package = inspection.package;
  std::vector<std::pair<std::string, std::string>> facts;
  const auto add = [&](const std::string& label, const std::string& value) {
    if (!value.empty()) facts.emplace_back(label, value);
  };
  if (!package.format.empty()) {
    add("package", fmt::format("{} {} ({})", package.name, package.version, package.format));
    add("size", fmt::format("{} packed, {} installed, {} files", format_size(inspection.size),
                            format_size(package.installed_size()), package.files.size()));
  } else {
    const ElfInfo* elf = package.files[0].elf.get();
    add("kind", elf ? describe_elf(*elf) : "device code");
    add("size", format_size(inspection.size));
    if (elf) {
      add("soname", elf->soname);
      add("interpreter", elf->interpreter);
      add("rpath", elf->rpath.value_or(""));
      add("runpath", elf->runpath.value_or(""));
      add("stack", elf->executable_stack ? "executable" : "");
    }
  }
  add("platform", package.platform.text);
  add("python", package.python.text);
  for (const std::string& requirement : package.requirements) add("requires", requirement);
  for (const std::string& symbol : inspection.facts.unstable_symbols)
    add("not in torch's stable ABI", symbol);
  add("needs", join(outside_libraries(package), ", "));
  for (const MachineNeed& need : inspection.facts.machine_needs)
    add("needs", "from the machine: " + to_string(need));
  if (inspection.record) {
    const PackageFacts& known = inspection.record->facts;
    std::vector<std::string> modules;
    for (const auto& [path, name] : known.modules) modules.push_back(name.empty() ? path : name);
    add("modules", join(first_few(modules, 8), ", "));
    add("commands", join(first_few(known.commands, 8), ", "));
    if (known.gpu_route != GpuRoute::none) {
      add("reaches a GPU by", gpu_route_names.at(static_cast<size_t>(known.gpu_route)));
      add("runtime", to_string(inspection.record->runtime));
    }
    add("built for", join(inspection.record->gpus, ", "));
    add("host", inspection.record->host);
    add("failure", inspection.record->failure.text);
  }
  const std::vector<std::string> targets =
      covered_targets(inspection.with_device_code(), inspection.terms(config));
  const bool has_device_code = inspection.with_device_code().has_device_code();
  const bool is_host = !split_build_of(package).empty();
  add("runs on", !targets.empty() ? join(targets, ", ")
                 : has_device_code && (inspection.joined || !is_host)
                     ? "no GPU: none has all of its device code"
                     : "");
  add("device code", is_host                                    ? "in its device packages"
                     : has_device_code || package.files.empty() ? ""
                                                                : "none");
  if (inspection.record && !inspection.record->debug_files.empty()) {
    uint64_t size = 0;
    for (const RecordedDebugFile& file : inspection.record->debug_files) size += file.size;
    add("debug information", fmt::format("{} in {}, outside the package", format_size(size),
                                         count_of(inspection.record->debug_files.size(), "file")));
  }
  for (const Saving& saving : savings_of(inspection)) add("could lose", to_string(saving));
  for (const std::string& problem : inspection.problems) add("problem", problem);
  return facts;
}

}  // namespace rockpack
