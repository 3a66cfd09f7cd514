#include "base/digest.h"
#include "base/parallel.h"
#include "base/text.h"
#include "core/report/inspection.h"
#include "formats/json.h"
#include "formats/json_nesting.h"

namespace rockpack {
namespace {

// Installing writes the prefix into some text files, and it is another one each time.
std::string digest_of(const PackageFile& file, const fs::path& prefix) {
  constexpr uint64_t largest_text = 16 << 20;
  if (!file.link_target.empty()) return "-> " + file.link_target;
  if (file.elf || prefix.empty() || file.content.size() > largest_text) return sha256(file.content);
  return sha256(replace_all(file.content.text(), prefix.string(), ""));
}

// A vendor's list that cannot be read is no reason to compare nothing else.
void read_sbom(const PackageFile& file, InspectionDetails& details, std::vector<std::string>& problems) {
  const std::string text = file.content.text();
  require_shallow_json(text, file.archive_path);
  try {
    for (const Json& component : Json::parse(text).value("components", Json::array()))
      if (component.contains("version")) details.origins[component.at("name")] = component["version"];
  } catch (const Json::exception& error) {
    problems.push_back(file.archive_path + " is no CycloneDX list: " + error.what());
  }
}

// pkg:TYPE/NAME@VERSION?QUALIFIERS
std::string version_in_purl(const std::string& purl) {
  const std::string path = purl.substr(0, purl.find('?'));
  return path.find('@') == std::string::npos ? "" : percent_decode(path.substr(path.rfind('@') + 1));
}

}  // namespace

void read_details(Inspection& inspection, const fs::path& prefix) {
  InspectionDetails details = inspection.details;
  const std::vector<PackageFile>& files = inspection.package.files;
  std::vector<std::string> digests(files.size());
  parallel_for(files.size(), [&](size_t index) { digests[index] = digest_of(files[index], prefix); });
  for (size_t index = 0; index < files.size(); ++index) {
    const PackageFile& file = files[index];
    details.digests[file.archive_path] = digests[index];
    if (file.elf && file.elf->kind == ElfKind::shared_library)
      details.exports[file.archive_path] = read_symbols(file.content, file.archive_path).exports;
    if (matches_glob("*.dist-info/sboms/*.cdx.json", file.archive_path))
      read_sbom(file, details, inspection.problems);
  }
  inspection.details = std::move(details);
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
