#include "core/stage/conda_meta.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/file.h"
#include "base/glob.h"
#include "base/text.h"
#include "formats/json.h"

namespace rockpack {
namespace {

std::string text_at(const Json& record, const char* key) {
  return record.contains(key) && record[key].is_string() ? record[key].get<std::string>() : "";
}

// A prefix keeps no licences: they stay in the package cache that it was made from.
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

CondaFile parse_conda_record(const std::string& text, const fs::path& path) {
  const Json record = Json::parse(text, nullptr, false);
  const Dependency owner{.kind = Provider::Kind::conda_package,
                         .name = text_at(record, "name"),
                         .version = text_at(record, "version"),
                         .build = text_at(record, "build")};
  if (owner.name.empty()) throw Error(path.string() + " is damaged: it is not a conda package's record");
  Origin origin{.name = owner.name,
                .version = owner.version,
                .purl = fmt::format("pkg:conda/{}@{}?build={}", percent_encode(owner.name),
                                    percent_encode(owner.version), percent_encode(owner.build)),
                .license = text_at(record, "license"),
                .license_files = licenses_in_cache(text_at(record, "extracted_package_dir"))};
  return {{.owner = owner}, std::make_shared<Origin>(std::move(origin))};
}

}  // namespace

std::optional<fs::path> conda_prefix_of(const fs::path& file) {
  for (fs::path folder = file.parent_path(); folder.has_relative_path(); folder = folder.parent_path())
    if (fs::is_directory(folder / "conda-meta")) return folder;
  return std::nullopt;
}

std::optional<CondaFile> CondaPackages::owner_of(const fs::path& real_path) {
  const std::optional<fs::path> prefix = conda_prefix_of(real_path);
  if (!prefix) return std::nullopt;
  const auto [records, is_new] = records_.try_emplace(*prefix);
  if (is_new) {
    for (const fs::path& path : children_matching(*prefix / "conda-meta", "*.json"))
      records->second.push_back({read_file(path), path});
  }
  const std::string path = real_path.lexically_relative(*prefix);
  const std::string quoted = Json(path).dump(-1, ' ', false, Json::error_handler_t::replace);
  for (Record& record : records->second) {
    if (memmem(record.text.data(), record.text.size(), quoted.data(), quoted.size()) == nullptr) continue;
    if (!record.parsed) record.parsed = parse_conda_record(record.text, record.path);
    CondaFile file = *record.parsed;
    file.root = *prefix;
    file.path = path;
    return file;
  }
  return std::nullopt;
}

}  // namespace rockpack
