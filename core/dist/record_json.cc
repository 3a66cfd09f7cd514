// The stored form of a record. Keys are only ever added; a reader gives a missing one its default.
#include <fmt/core.h>

#include "base/own_version.h"
#include "base/text.h"
#include "core/dist/dist.h"
#include "formats/json.h"

namespace rockpack {

NLOHMANN_JSON_SERIALIZE_ENUM(ArtifactRecord::State, {{ArtifactRecord::State::build_failed, "build failed"},
                                                     {ArtifactRecord::State::built, "built"},
                                                     {ArtifactRecord::State::broken, "broken"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Role, {{Role::application, "application"},
                                    {Role::runtime, "runtime"},
                                    {Role::devel, "devel"}})
NLOHMANN_JSON_SERIALIZE_ENUM(RuntimeMode, {{RuntimeMode::bundle, "bundle"},
                                           {RuntimeMode::depend, "depend"},
                                           {RuntimeMode::system, "system"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Provider::Kind, {{Provider::Kind::sibling, "sibling"},
                                              {Provider::Kind::python_distribution, "python"},
                                              {Provider::Kind::conda_package, "conda"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Dependency, kind, name, version, build)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(External, name, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RecordedInput, name, sha256, purl)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RecordedFile, path, reason, wanted_by)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ArchiveInfo, sha256, size, index_record)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ArtifactRecord, state, failure, format, name, version,
                                                source_version, file, channel_file, archive, platform, python,
                                                role, runtime, uses_hip, gpus, gpu_folder, device_targets,
                                                requirements, sibling_files, dependencies, externals,
                                                version_files, inputs, added_files)

namespace {

constexpr std::string_view record_kind = "rockpack-artifact";
constexpr int record_schema = 1;

}  // namespace

std::string to_json_text(const ArtifactRecord& record) {
  Json document = record;
  document["kind"] = record_kind;
  document["schema"] = record_schema;
  document["rockpack"] = rockpack_version();
  return to_json_text(document);
}

ArtifactRecord parse_record(std::string_view text, const std::string& origin) {
  ArtifactRecord record;
  try {
    record = parse_stored(text, origin, record_kind, record_schema);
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
