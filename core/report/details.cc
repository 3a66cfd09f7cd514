// Gathers the parts of an inspection that only `diff` needs: digests, exported symbols and the versions of
// the packages that files came from.
#include "base/text.h"
#include "core/report/inspection.h"
#include "formats/json.h"
#include "formats/json_nesting.h"

namespace rockpack {
namespace {

// An SBOM may come from another tool. One that cannot be read is noted as a problem, and the rest of the
// package is still compared.
void read_sbom(const std::string& path, const std::string& text, InspectionDetails& details,
               std::vector<std::string>& problems) {
  require_shallow_json(text, path);
  try {
    for (const Json& component : Json::parse(text).value("components", Json::array()))
      if (component.contains("version")) details.origins[component.at("name")] = component["version"];
  } catch (const Json::exception& error) {
    problems.push_back(path + " is no CycloneDX list: " + error.what());
  }
}

// A package URL has the form pkg:TYPE/NAME@VERSION?QUALIFIERS.
std::string version_in_purl(const std::string& purl) {
  const std::string path = purl.substr(0, purl.find('?'));
  return path.find('@') == std::string::npos ? "" : percent_decode(path.substr(path.rfind('@') + 1));
}

}  // namespace

void add_details(Inspection& inspection, const ArchiveContents& contents) {
  for (const auto& [path, text] : contents.sboms)
    read_sbom(path, text, inspection.details, inspection.problems);
  for (size_t i = 0; i < contents.digests.size(); ++i)
    inspection.details.digests[contents.package.files[i].archive_path] = contents.digests[i];
}

Exports exports_of(const Package& package) {
  Exports exports;
  for (const PackageFile& file : package.files)
    if (file.elf && file.elf->kind == ElfKind::shared_library)
      exports[file.archive_path] = read_symbols(file.content, file.archive_path).exports;
  return exports;
}

std::map<std::string, std::string> origins_of(const Inspection& inspection) {
  std::map<std::string, std::string> origins = inspection.details.origins;
  for (const RecordedInput& input :
       inspection.record ? inspection.record->inputs : std::vector<RecordedInput>())
    if (const std::string version = version_in_purl(input.purl); !version.empty())
      origins.emplace(input.name, version);
  return origins;
}

}  // namespace rockpack
