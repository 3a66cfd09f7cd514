#include "core/check/dependencies.h"

#include <fmt/core.h>

#include <set>

#include "base/file.h"
#include "base/text.h"
#include "formats/core_metadata.h"
#include "formats/json.h"
#include "formats/requirement.h"

namespace rockpack {
namespace {

using Records = std::map<std::string, fs::path>;  // By normalized name.

// Conda has subdirs such as linux-64 where wheels have tags such as linux_x86_64.
bool is_for_conda(const Package& package) {
  return package.platform == "noarch" || package.platform.find('-') != std::string::npos;
}

// These hold only what the checks allow in any case: the Python API and the platform's libraries.
bool adds_nothing(const std::string& name) {
  return matches_any_glob({"__*", "python", "python?abi", "?python?abi3?support", "cpython", "python-gil",
                           "libgcc", "libgcc-ng", "libstdcxx", "libstdcxx-ng", "libzlib"},
                          name);
}

// `name-version.dist-info` has one field after the name, and `name-version-build.json` two.
Records list_records(const std::vector<fs::path>& folders, const std::string& extension, int fields) {
  Records records;
  for (const fs::path& folder : folders) {
    std::error_code no_folder;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, no_folder)) {
      if (entry.path().extension() != extension) continue;
      std::string name = entry.path().stem();
      for (int i = 0; i < fields; ++i) name = name.substr(0, name.rfind('-'));
      records.emplace(normalize_project_name(name), entry.path());
    }
  }
  return records;
}

void add_required_names(std::vector<std::string>& names, const std::vector<std::string>& requirements) {
  for (const std::string& text : requirements)
    if (const Requirement requirement = parse_requirement(text); applies(requirement, {}))
      names.push_back(requirement.name);
}

void read_dist_info(const fs::path& record, const std::string& name, const fs::path& site_packages,
                    InstalledDependencies& found, std::vector<std::string>& wanted) {
  if (fs::exists(record / "METADATA"))
    add_required_names(wanted, MailHeaders(read_file(record / "METADATA")).all("Requires-Dist"));
  if (!fs::exists(record / "RECORD")) return;
  for (const RecordRow& row : parse_record(read_file(record / "RECORD"))) {
    found.files.try_emplace((site_packages / row.path).lexically_normal(),
                            DependencyFile{name, record.parent_path() / row.path});
  }
}

void read_conda_record(const fs::path& record, const std::string& name, InstalledDependencies& found,
                       std::vector<std::string>& wanted) try {
  const Json json = Json::parse(read_file(record), [](int depth, Json::parse_event_t event, const Json& key) {
    return depth != 1 || event != Json::parse_event_t::key || key == "depends" || key == "files";
  });
  for (const std::string& spec : json.value("depends", std::vector<std::string>()))
    wanted.push_back(spec.substr(0, spec.find_first_of(" =<>!~[")));
  const fs::path prefix = record.parent_path().parent_path();
  for (const std::string& path : json.value("files", std::vector<std::string>()))
    found.files.try_emplace(path, DependencyFile{name, prefix / path});
} catch (const Json::exception& problem) {
  throw Error(fmt::format("{} is not a conda package's record: {}", record.string(), problem.what()));
}

}  // namespace

InstalledDependencies find_dependencies(const StaticSubject& subject) {
  std::vector<const Package*> packages = subject.siblings;
  packages.push_back(subject.package);
  std::set<std::string> seen;
  std::vector<std::string> wanted;
  for (const Package* package : packages) {
    seen.insert(normalize_project_name(package->name));
    wanted.insert(wanted.end(), package->required_names.begin(), package->required_names.end());
  }
  std::erase_if(wanted, adds_nothing);
  InstalledDependencies found;
  if (wanted.empty()) return found;

  const bool conda = is_for_conda(*subject.package);
  std::vector<fs::path> conda_metas;
  for (const fs::path& prefix : subject.conda_prefixes) conda_metas.push_back(prefix / "conda-meta");
  const Records records = conda ? list_records(conda_metas, ".json", 2)
                                : list_records(subject.site_packages_folders, ".dist-info", 1);

  for (size_t i = 0; i < wanted.size(); ++i) {
    const std::string name = wanted[i];
    if (!seen.insert(normalize_project_name(name)).second) continue;
    const auto record = records.find(normalize_project_name(name));
    if (record == records.end()) {
      if (!adds_nothing(name)) found.absent.push_back(name);
    } else if (conda) {
      read_conda_record(record->second, name, found, wanted);
    } else {
      read_dist_info(record->second, name, subject.package->site_packages, found, wanted);
    }
  }
  return found;
}

}  // namespace rockpack
