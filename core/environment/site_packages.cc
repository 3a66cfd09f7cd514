// Reads the distributions in a site-packages folder. Each has a NAME-VERSION.dist-info there, or the older
// NAME[-VERSION[-PYTHON]].egg-info.
#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/glob.h"
#include "base/text.h"
#include "core/environment/installed_package.h"
#include "formats/core_metadata.h"

namespace rockpack {
namespace {

std::string read_if_there(const fs::path& file) { return fs::is_regular_file(file) ? read_file(file) : ""; }

// Debian's packages and eggs have no RECORD. They name only their top-level modules, so all files below those
// are taken to be theirs.
std::vector<std::string> files_by_module(const InstalledPackage& package) {
  std::vector<std::string> tops = split(read_if_there(package.metadata / "top_level.txt"), " \r\n");
  if (tops.empty()) tops.push_back(normalize_project_name(package.identity.name, '_'));
  tops.push_back(package.metadata.filename());

  std::vector<std::string> files;
  for (const std::string& top : tops) {
    for (const std::string& pattern : {top, top + ".py", top + ".*so"}) {
      for (const fs::path& path : children_matching(package.root, pattern)) {
        if (!fs::is_directory(path)) files.push_back(path.filename());
        std::error_code no_folder;
        for (const fs::directory_entry& file : fs::recursive_directory_iterator(path, no_folder))
          if (!file.is_directory()) files.push_back(file.path().lexically_relative(package.root));
      }
    }
  }
  return files;
}

std::vector<std::string> files_of(const InstalledPackage& package) {
  if (!fs::is_regular_file(package.file_list)) return files_by_module(package);
  std::vector<RecordRow> rows;
  try {
    rows = parse_record(read_file(package.file_list));
  } catch (const Error& error) {
    throw Error(fmt::format("{} is damaged: {}", package.file_list.string(), error.what()));
  }
  // The files that came from the wheel have digests. Rows without one were added after the install, as AMD's
  // devel wheel does on first use. A fresh install lacks those files, so they are left out.
  const bool has_digests =
      std::ranges::any_of(rows, [](const RecordRow& row) { return !row.digest.empty(); });
  std::vector<std::string> files;
  for (RecordRow& row : rows) {
    if (!has_digests || !row.digest.empty() || row.path.ends_with("/RECORD"))
      files.push_back(std::move(row.path));
  }
  return files;
}

// An egg's requires.txt has sections, each headed [extra], [:marker] or [extra:marker].
std::vector<std::string> egg_requirements(const fs::path& egg_info) {
  std::vector<std::string> lines;
  std::vector<std::string> conditions;
  for (const std::string& line : split(read_if_there(egg_info / "requires.txt"), "\r\n")) {
    if (!line.starts_with('[')) {
      lines.push_back(conditions.empty() ? line : line + " ; " + join(conditions, " and "));
      continue;
    }
    const std::string heading = line.substr(1, line.rfind(']') - 1);
    const size_t colon = heading.find(':');
    conditions.clear();
    if (colon != 0) conditions.push_back(fmt::format("extra == '{}'", heading.substr(0, colon)));
    if (colon != std::string::npos) conditions.push_back("(" + heading.substr(colon + 1) + ")");
  }
  return lines;
}

std::vector<Requirement> requirements_of(const InstalledPackage& package) {
  const bool is_egg = package.metadata.extension() == ".egg-info";
  std::vector<std::string> lines =
      MailHeaders(read_if_there(package.metadata / (is_egg ? "PKG-INFO" : "METADATA"))).all("Requires-Dist");
  if (lines.empty() && is_egg) lines = egg_requirements(package.metadata);

  std::vector<Requirement> requirements;
  for (const std::string& line : lines) {
    try {
      requirements.push_back(parse_requirement(line));
    } catch (const Error&) {
      // Old installers accepted versions that PEP 440 does not allow, such as pytz>dev. Only the name matters
      // here, unless the line has a marker, in which case it is skipped.
      if (line.find(';') == std::string::npos)
        requirements.push_back({.name = line.substr(0, line.find_first_of(" <>=!~[("))});
    }
  }
  return requirements;
}

}  // namespace

std::vector<InstalledPackage> list_distributions(const fs::path& site_packages) {
  std::vector<InstalledPackage> packages;
  for (const char* pattern : {"[!.]*.dist-info", "[!.]*.egg-info"}) {
    for (const fs::path& metadata : children_matching(site_packages, pattern)) {
      const std::string stem = metadata.stem();
      const size_t dash = metadata.extension() == ".egg-info" ? stem.find('-') : stem.rfind('-');
      const std::string rest = dash == std::string::npos ? "" : stem.substr(dash + 1);
      packages.push_back({.identity = {.kind = Dependency::Kind::python_distribution,
                                       .name = normalize_project_name(stem.substr(0, dash)),
                                       .version = rest.substr(0, rest.find('-'))},
                          .root = site_packages,
                          .metadata = metadata,
                          .file_list = metadata / "RECORD"});
    }
  }
  return packages;
}

InstalledPackage::Contents read_distribution(const InstalledPackage& package) {
  InstalledPackage::Contents contents{.files = files_of(package), .requirements = requirements_of(package)};
  std::ranges::sort(contents.files);
  return contents;
}

}  // namespace rockpack
