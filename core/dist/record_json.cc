// The JSON form of an artifact's record, as a dist and a signed statement store it. Later releases must be
// able to read these keys and names, so changing one takes a new schema and a step in upgrade.cc.

#include <fmt/core.h>

#include "base/error.h"
#include "base/own_version.h"
#include "base/text.h"
#include "base/values.h"
#include "core/dist/stored_json.h"
#include "core/dist/upgrade.h"
#include "core/rocm/rules.h"
#include "formats/conda_spec.h"
#include "formats/json.h"

namespace rockpack {

// An enum is stored by name. An unknown name is an error, whereas nlohmann's own macro would silently read it
// as the first value.
#define STORED_BY_NAME(Enum, ...)                                                         \
  void to_json(Json& json, Enum value) {                                                  \
    json = std::vector<std::string>(__VA_ARGS__).at(static_cast<size_t>(value));          \
  }                                                                                       \
  void from_json(const Json& json, Enum& value) {                                         \
    value = static_cast<Enum>(parse_choice(json, std::vector<std::string>(__VA_ARGS__))); \
  }

STORED_BY_NAME(ArtifactRecord::State, {"built", "broken", "build failed"})
STORED_BY_NAME(Failure::Cause, {"check", "sibling", "size", "stopped", "missing"})
STORED_BY_NAME(Role, {"application", "runtime", "devel"})
STORED_BY_NAME(SplitRole, {"plain", "host", "device", "shared"})
STORED_BY_NAME(Dependency::Kind, {"sibling", "python", "conda"})
STORED_BY_NAME(RuntimeMode, runtime_names)
STORED_BY_NAME(Level, level_names)
STORED_BY_NAME(GpuRoute, gpu_route_names)
STORED_BY_NAME(MachineNeed::Kind, {"driver", "library", "headers"})
STORED_BY_NAME(Waiver::Kind, waiver_keys)

// A variable is stored as a config spells it.
void to_json(Json& json, const VariableSetting& setting) {
  json = setting.value ? Json{{"value", *setting.value}} : Json(setting.paths);
}

void from_json(const Json& json, VariableSetting& setting) {
  setting = json.is_object() ? VariableSetting{.value = json.at("value").get<std::string>()}
                             : VariableSetting{.paths = json.get<std::vector<std::string>>()};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TestConfig, name, level, packages, definition)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Waiver, kind, subject, gpu, check, partial, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(GpuDevice, pci_id, compute_units, xccs, lds_kb, engines,
                                                memory_gb, firmware, sdma_firmware)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(GpuRule, name, machine, aliases, features, covers, device)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(FamilyRule, name, members)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(LibraryRule, match, rocm, opens, may_open, data,
                                                required_data, headers, environment, lacks_gpus, only_gpus,
                                                partial)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ComponentRule, name, libraries, files, devel)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SymbolRule, match, since, until, note)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Rules, gpus, families, libraries, components, symbols,
                                                host_libraries)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Terms, waivers, added_rules)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Dependency, kind, name, version, build)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(External, name, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(MachineNeed, kind, name, needed_by, supplied_by)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(BuildJob, builder, invocation, source, commit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RecordedInput, name, sha256, purl)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RecordedFile, path, reason, wanted_by)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RecordedDebugFile, id, sha256, size, file)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ArchiveInfo, sha256, size, index_record)
namespace {

// Lists the fields that are stored without conversion, for both reading and writing.
template <class Record, class Visit>
void visit_fields(Record& record, Visit visit) {
  visit("state", record.state);
  visit("failure", record.failure.text);
  visit("failure_cause", record.failure.cause);
  visit("format", record.format);
  visit("name", record.name);
  visit("version", record.version);
  visit("source_version", record.source_version);
  visit("file", record.file);
  visit("channel_file", record.channel_file);
  visit("archive", record.archive);
  visit("role", record.role);
  visit("runtime", record.runtime);
  visit("modules", record.facts.modules);
  visit("commands", record.facts.commands);
  visit("gpu_route", record.facts.gpu_route);
  visit("device_targets", record.facts.targets);
  visit("machine_needs", record.facts.machine_needs);
  visit("unstable_symbols", record.facts.unstable_symbols);
  visit("gpus", record.gpus);
  visit("gpu_folder", record.gpu_folder);
  visit("split_role", record.split_role);
  visit("device_packages", record.device_packages);
  visit("host", record.host);
  visit("family", record.family);
  visit("requirements", record.requirements);
  visit("sibling_files", record.sibling_files);
  visit("dependencies", record.dependencies);
  visit("externals", record.externals);
  visit("version_files", record.version_files);
  visit("job", record.job);
  visit("inputs", record.inputs);
  visit("added_files", record.added_files);
  visit("debug_files", record.debug_files);
  visit("tests", record.tests);
}

}  // namespace

std::string rules_as_text(const Rules& rules) { return to_json_text(rules); }

Json needs_as_json(const std::vector<MachineNeed>& needs) { return needs; }

void to_json(Json& json, const ArtifactRecord& record) {
  json = {{"kind", record_kind},
          {"schema", record_schema},
          {"rockpack", rockpack_version()},
          {"platform", record.platform.text},
          {"python", record.python.text}};
  visit_fields(record, [&](const char* key, const auto& value) { json[key] = value; });
  if (record.terms) json["terms"] = *record.terms;
}

ArtifactRecord record_from_json(Json json, const std::string& origin) {
  require_stored(json, origin, record_kind, record_schema);
  ArtifactRecord record;
  try {
    upgrade_record(json);
    visit_fields(record, [&](const char* key, auto& value) {
      if (json.contains(key)) json[key].get_to(value);
    });
    for (TestConfig& test : record.tests) test.is_promised = true;
    if (json.contains("terms")) {
      const auto terms = std::make_shared<Terms>(json["terms"].get<Terms>());
      terms->rules = with_builtin_rules(terms->added_rules);
      record.terms = terms;
    }
    record.platform = parse_platform(json.value("platform", ""), conda_floor(record.requirements, "__glibc"));
    record.python = parse_python_abi(json.value("python", ""), record.platform.kind != Platform::Kind::pure);
  } catch (const std::exception& error) {
    throw Error(fmt::format("{} is damaged: {}", origin, error.what()));
  }
  // A record may come from another machine, and these paths and the build ids below are used to read, write
  // and delete files. So none of them may lead out of its folder.
  for (const std::string& path : {record.file, record.channel_file, "./" + record.gpu_folder}) {
    if (!is_contained_path(path))
      throw Error(fmt::format("{} is damaged: the path \"{}\" does not stay in its folder", origin, path));
  }
  for (const RecordedDebugFile& file : record.debug_files)
    if (file.id.empty() || file.id.find_first_not_of("0123456789abcdef") != std::string::npos)
      throw Error(fmt::format("{} is damaged: \"{}\" is no build id", origin, file.id));
  return record;
}

}  // namespace rockpack
