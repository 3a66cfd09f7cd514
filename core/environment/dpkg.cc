// dpkg's database is a list of files for each package, and one file of all their fields.
#include "base/file.h"
#include "base/glob.h"
#include "base/parallel.h"
#include "base/text.h"
#include "core/environment/system_packages.h"

namespace rockpack {
namespace {

constexpr std::string_view database = "/var/lib/dpkg";

std::string installed_version(std::string_view status, const std::string& package) {
  constexpr std::string_view field = "\nVersion: ";
  const size_t start = status.find(field, status.find("\nPackage: " + package + "\n"));
  if (start == std::string_view::npos) return "";
  const std::string_view rest = status.substr(start + field.size());
  return std::string(rest.substr(0, rest.find('\n')));
}

// A copyright file points at the commonest licences instead of quoting them.
std::vector<LicenseFile> license_files(const std::string& package) {
  const fs::path copyright = fs::path("/usr/share/doc") / package / "copyright";
  if (!fs::is_regular_file(copyright)) return {};
  std::vector<LicenseFile> files{{"copyright", Content::of_file(copyright)}};
  const std::string text = files.front().content.text();
  for (const fs::path& common : children_matching("/usr/share/common-licenses", "*")) {
    if (!fs::is_symlink(common) && text.find(common.string()) != std::string::npos)
      files.push_back({common.filename(), Content::of_file(common)});
  }
  return files;
}

std::shared_ptr<const Origin> origin_of(const fs::path& list, std::string_view status) {
  const std::string package = split(list.stem().string(), ":").front();
  const std::string version = installed_version(status, package);
  return std::make_shared<Origin>(Origin{.name = package,
                                         .version = version,
                                         .purl = system_purl("deb", package, version),
                                         .license_files = license_files(package)});
}

}  // namespace

Origins dpkg_origins(const Spellings& wanted) {
  if (wanted.empty()) return {};
  const std::vector<fs::path> lists = children_matching(fs::path(database) / "info", "*.list");
  std::vector<std::vector<const fs::path*>> owned(lists.size());
  parallel_for(lists.size(), [&](size_t i) {
    for (const std::string& line : split(read_file(lists[i]), "\n"))
      if (const auto found = wanted.find(line); found != wanted.end()) owned[i].push_back(&found->second);
  });

  Origins origins;
  const std::string status = lists.empty() ? "" : "\n" + read_file(fs::path(database) / "status");
  for (size_t i = 0; i < lists.size(); ++i) {
    if (owned[i].empty()) continue;
    const std::shared_ptr<const Origin> origin = origin_of(lists[i], status);
    for (const fs::path* path : owned[i]) origins.emplace(*path, origin);
  }
  return origins;
}

}  // namespace rockpack
