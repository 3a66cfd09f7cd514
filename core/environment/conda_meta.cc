// Reads the packages of a conda prefix. Its folder conda-meta has a record NAME-VERSION-BUILD.json for each
// of them.
#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/glob.h"
#include "base/text.h"
#include "core/environment/installed_package.h"
#include "formats/conda_spec.h"
#include "formats/json.h"

namespace rockpack {
namespace {

constexpr const char* records_folder = "conda-meta";

std::string text_at(const Json& record, const char* key) {
  return record.contains(key) && record[key].is_string() ? record[key].get<std::string>() : "";
}

// Takes what follows the last dash off `stem`.
std::string take_last_field(std::string& stem) {
  const size_t dash = stem.rfind('-');
  if (dash == std::string::npos) return "";
  std::string field = stem.substr(dash + 1);
  stem.resize(dash);
  return field;
}

// Conda does not install a package's licences into the prefix. They stay in the package cache that it was
// extracted to.
std::vector<LicenseFile> licenses_in_cache(const fs::path& extracted_package) {
  std::vector<LicenseFile> files;
  const fs::path folder = extracted_package / "info/licenses";
  std::error_code absent;
  if (extracted_package.empty() || !fs::is_directory(folder, absent)) return files;
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(folder)) {
    if (file.is_regular_file())
      files.push_back({file.path().lexically_relative(folder), Content::of_file(file)});
  }
  std::ranges::sort(files, {}, &LicenseFile::name);
  return files;
}

}  // namespace

bool is_conda_prefix(const fs::path& folder) {
  std::error_code unreadable;
  return !folder.empty() && fs::is_directory(folder / records_folder, unreadable);
}

std::optional<fs::path> conda_prefix_of(const fs::path& file) {
  for (fs::path folder = file.parent_path(); folder.has_relative_path(); folder = folder.parent_path())
    if (is_conda_prefix(folder)) return folder;
  return std::nullopt;
}

void make_conda_prefix(const fs::path& folder) { fs::create_directories(folder / records_folder); }

std::vector<InstalledPackage> list_conda_packages(const fs::path& prefix) {
  std::vector<InstalledPackage> packages;
  for (const fs::path& record : children_matching(prefix / records_folder, "[!.]*.json")) {
    Dependency identity{.kind = Dependency::Kind::conda_package, .name = record.stem()};
    identity.build = take_last_field(identity.name);
    identity.version = take_last_field(identity.name);
    packages.push_back({.identity = identity, .root = prefix, .metadata = record, .file_list = record});
  }
  return packages;
}

InstalledPackage::Contents read_conda_package(const InstalledPackage& package) try {
  // The parser skips paths_data, which lists every file again and is many times the size of the rest.
  const Json record =
      Json::parse(read_file(package.metadata), [](int depth, Json::parse_event_t event, const Json& key) {
        return depth != 1 || event != Json::parse_event_t::key || key != "paths_data";
      });
  const Dependency& identity = package.identity;
  InstalledPackage::Contents contents{.files = record.value("files", std::vector<std::string>())};
  std::ranges::sort(contents.files);
  for (const std::string& spec : record.value("depends", std::vector<std::string>()))
    contents.requirements.push_back(parse_conda_spec(spec));
  Origin origin{.name = identity.name,
                .version = identity.version,
                .purl = fmt::format("pkg:conda/{}@{}?build={}", percent_encode(identity.name),
                                    percent_encode(identity.version), percent_encode(identity.build)),
                .license = text_at(record, "license"),
                .license_files = licenses_in_cache(text_at(record, "extracted_package_dir"))};
  contents.origin = std::make_shared<Origin>(std::move(origin));
  return contents;
} catch (const Json::exception&) {
  throw Error(package.metadata.string() + " is damaged: it is not a conda package's record");
}

}  // namespace rockpack
