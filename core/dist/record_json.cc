
#include "core/dist/record_json.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/own_version.h"
#include "base/text.h"
#include "formats/conda_spec.h"
#include "formats/json.h"

namespace rockpack {

NLOHMANN_JSON_SERIALIZE_ENUM(ArtifactRecord::State, {{ArtifactRecord::State::build_failed, "build failed"},
                                                     {ArtifactRecord::State::built, "built"},
                                                     {ArtifactRecord::State::broken, "broken"},
                                                     {ArtifactRecord::State::too_large, "broken"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Role, {{Role::application, "application"},
                                    {Role::runtime, "runtime"},
                                    {Role::devel, "devel"}})
NLOHMANN_JSON_SERIALIZE_ENUM(RuntimeMode, {{RuntimeMode::bundle, "bundle"},
                                           {RuntimeMode::depend, "depend"},
                                           {RuntimeMode::system, "system"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Dependency::Kind, {{Dependency::Kind::sibling, "sibling"},
                                                {Dependency::Kind::python_distribution, "python"},
                                                {Dependency::Kind::conda_package, "conda"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Dependency, kind, name, version, build)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(External, name, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(BuildJob, builder, invocation, source, commit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RecordedInput, name, sha256, purl)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RecordedFile, path, reason, wanted_by)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ArchiveInfo, sha256, size, index_record)
namespace {

constexpr int record_schema = 1;

// The fields that are stored as they are.
template <class Record, class Visit>
void visit_fields(Record& record, Visit visit) {
  visit("state", record.state);
  visit("failure", record.failure);
  visit("format", record.format);
  visit("name", record.name);
  visit("version", record.version);
  visit("source_version", record.source_version);
  visit("file", record.file);
  visit("channel_file", record.channel_file);
  visit("archive", record.archive);
  visit("role", record.role);
  visit("runtime", record.runtime);
  visit("uses_hip", record.uses_hip);
  visit("gpus", record.gpus);
  visit("gpu_folder", record.gpu_folder);
  visit("device_targets", record.device_targets);
  visit("device_packages", record.device_packages);
  visit("host", record.host);
  visit("is_shared", record.is_shared);
  visit("family", record.family);
  visit("requirements", record.requirements);
  visit("sibling_files", record.sibling_files);
  visit("dependencies", record.dependencies);
  visit("externals", record.externals);
  visit("version_files", record.version_files);
  visit("job", record.job);
  visit("inputs", record.inputs);
  visit("added_files", record.added_files);
}

}  // namespace

void to_json(Json& json, const ArtifactRecord& record) {
  json = {{"kind", record_kind},
          {"schema", record_schema},
          {"rockpack", rockpack_version()},
          {"platform", record.platform.text},
          {"python", record.python.text}};
  visit_fields(record, [&](const char* key, const auto& value) { json[key] = value; });
  Json& tests = json["tests"] = Json::array();
  for (const TestConfig& test : record.tests)
    tests.push_back({{"name", test.name},
                     {"level", to_string(test.level)},
                     {"packages", test.packages},
                     {"definition", test.definition}});
}

PythonAbi stored_python_abi(const std::string& text, const Platform& platform, const std::string& path) {
  return with_free_threading(parse_python_abi(text, platform.kind != Platform::Kind::pure), {path});
}

ArtifactRecord record_from_json(const Json& json, const std::string& origin) {
  require_stored(json, origin, record_kind, record_schema);
  ArtifactRecord record;
  try {
    visit_fields(record, [&](const char* key, auto& value) {
      if (json.contains(key)) json[key].get_to(value);
    });
    for (const Json& test : json.value("tests", Json::array()))
      record.tests.push_back({.name = test.at("name"),
                              .packages = test.at("packages"),
                              .level = parse_level(test.at("level")),
                              .definition = test.at("definition"),
                              .is_promised = true});
    if (record.is_broken() && record.failure == too_large_failure)
      record.state = ArtifactRecord::State::too_large;
    record.platform = parse_platform(json.value("platform", ""), conda_floor(record.requirements, "__glibc"));
    record.python = stored_python_abi(json.value("python", ""), record.platform, record.file);
  } catch (const Json::exception& error) {
    throw Error(fmt::format("{} is damaged: {}", origin, error.what()));
  }
  for (const std::string& path : {record.file, record.channel_file, "./" + record.gpu_folder}) {
    if (!is_contained_path(path))
      throw Error(fmt::format("{} is damaged: the path \"{}\" does not stay in its folder", origin, path));
  }
  return record;
}

}  // namespace rockpack
