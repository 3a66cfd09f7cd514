#include "core/environment/system_packages.h"

#include <fmt/core.h>

#include <unordered_map>

#include "base/file.h"
#include "base/glob.h"
#include "base/lists.h"
#include "base/parallel.h"
#include "base/process.h"
#include "base/text.h"

namespace rockpack {
namespace {

using Words = std::vector<std::string>;
// Maps each spelling that a package database may have for a file to that file's real path.
using Spellings = std::unordered_map<std::string, fs::path>;

Spellings system_spellings(const std::set<fs::path>& real_paths) {
  constexpr std::string_view usr = "/usr";
  Spellings spellings;
  for (const fs::path& path : real_paths) {
    const std::string& text = path.native();
    if (!text.starts_with("/usr/") && !text.starts_with("/opt/") && !text.starts_with("/lib")) continue;
    spellings.emplace(text, path);
    // With a merged /usr, the database may still say /lib.
    if (text.starts_with(usr)) spellings.emplace(text.substr(usr.size()), path);
  }
  return spellings;
}

std::string distribution_id() {
  for (const char* file : {"/etc/os-release", "/usr/lib/os-release"}) {
    if (!fs::is_regular_file(file)) continue;
    for (const std::string& line : split(read_file(file), "\n"))
      if (const std::vector<std::string> words = split(line, "=\"'"); words.size() == 2 && words[0] == "ID")
        return words[1];
  }
  return "linux";
}

// "pkg:deb/ubuntu/zlib1g@1.3", with this machine's distribution.
std::string system_purl(const std::string& type, const std::string& name, const std::string& version) {
  static const std::string distribution = distribution_id();
  return fmt::format("pkg:{}/{}/{}@{}", type, percent_encode(distribution), percent_encode(name),
                     percent_encode(version));
}

// dpkg's database is a list of files for each package, and one file of all their fields.
constexpr std::string_view dpkg_database = "/var/lib/dpkg";

std::string dpkg_version(std::string_view status, const std::string& package) {
  constexpr std::string_view field = "\nVersion: ";
  const size_t start = status.find(field, status.find("\nPackage: " + package + "\n"));
  if (start == std::string_view::npos) return "";
  const std::string_view rest = status.substr(start + field.size());
  return std::string(rest.substr(0, rest.find('\n')));
}

// A Debian copyright file refers to the commonest licences in /usr/share/common-licenses instead of quoting
// them, so those are taken too.
std::vector<LicenseFile> dpkg_license_files(const std::string& package) {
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

std::shared_ptr<const Origin> dpkg_origin(const fs::path& list, std::string_view status) {
  const std::string package = split(list.stem().string(), ":").front();
  const std::string version = dpkg_version(status, package);
  return std::make_shared<Origin>(Origin{.name = package,
                                         .version = version,
                                         .purl = system_purl("deb", package, version),
                                         .license_files = dpkg_license_files(package)});
}

Origins dpkg_origins(const Spellings& wanted) {
  if (wanted.empty()) return {};
  const std::vector<fs::path> lists = children_matching(fs::path(dpkg_database) / "info", "*.list");
  std::vector<std::vector<const fs::path*>> owned(lists.size());
  parallel_for(lists.size(), [&](size_t i) {
    for (const std::string& line : split(read_file(lists[i]), "\n"))
      if (const auto found = wanted.find(line); found != wanted.end()) owned[i].push_back(&found->second);
  });

  Origins origins;
  const std::string status = lists.empty() ? "" : "\n" + read_file(fs::path(dpkg_database) / "status");
  for (size_t i = 0; i < lists.size(); ++i) {
    if (owned[i].empty()) continue;
    const std::shared_ptr<const Origin> origin = dpkg_origin(lists[i], status);
    for (const fs::path* path : owned[i]) origins.emplace(*path, origin);
  }
  return origins;
}

// Asks the rpm program, because RPM's database has had three different formats. Returns the lines of the
// answer, each split at its tabs. A complaint, such as about a file that no package owns, is a line with a
// single field.
std::vector<Words> query_rpm(const Words& words, Reporter& reporter) {
  const TemporaryFolder folder;
  Program program{.arguments = {"rpm", "--query"}, .log = folder.path() / "answer", .shown_arguments = 4};
  append(program.arguments, words);
  run_program(program, reporter);
  std::vector<Words> rows;
  for (const std::string& line : split(read_file(program.log), "\n")) rows.push_back(split(line, "\t"));
  return rows;
}

std::set<std::string> rpm_owners(const Spellings& wanted, Reporter& reporter) {
  constexpr size_t most_paths_at_once = 1000;
  std::set<std::string> owners;
  for (auto next = wanted.begin(); next != wanted.end();) {
    Words words{"--file", "--queryformat=owner\t%{NAME}-%{VERSION}-%{RELEASE}.%{ARCH}\n"};
    for (; next != wanted.end() && words.size() < most_paths_at_once; ++next) words.push_back(next->first);
    for (const Words& row : query_rpm(words, reporter))
      if (row.size() == 2 && row[0] == "owner") owners.insert(row[1]);
  }
  return owners;
}

// The flag `l` marks a licence. Older packages mark theirs only as documents, with `d`, so there the name
// decides.
bool is_rpm_license(const std::string& flags, const fs::path& path) {
  return fs::is_regular_file(path) &&
         (flags.find('l') != std::string::npos ||
          (flags.find('d') != std::string::npos && is_license_name(path.filename())));
}

void add_rpm_package(const std::string& package, const Spellings& wanted, Origins& origins,
                     Reporter& reporter) {
  const auto origin = std::make_shared<Origin>();
  const std::string format =
      "--queryformat=package\t%{NAME}\t%{VERSION}-%{RELEASE}\t%{LICENSE}\n[file\t-%{FILEFLAGS:fflags}\t%{"
      "FILENAMES}\n]";
  for (const Words& row : query_rpm({format, package}, reporter)) {
    if (row.size() == 4 && row[0] == "package")
      *origin = {
          .name = row[1], .version = row[2], .purl = system_purl("rpm", row[1], row[2]), .license = row[3]};
    if (row.size() != 3 || row[0] != "file") continue;
    const fs::path path = row[2];
    if (wanted.contains(path)) origins.emplace(wanted.at(path), origin);
    if (is_rpm_license(row[1], path))
      origin->license_files.push_back({path.filename(), Content::of_file(path)});
  }
}

Origins rpm_origins(const Spellings& wanted, Reporter& reporter) {
  Origins origins;
  if (wanted.empty() || !find_program("rpm")) return origins;
  for (const std::string& package : rpm_owners(wanted, reporter))
    add_rpm_package(package, wanted, origins, reporter);
  return origins;
}

}  // namespace

Origins system_origins(const std::set<fs::path>& real_paths, Reporter& reporter) {
  Spellings wanted = system_spellings(real_paths);
  Origins origins = dpkg_origins(wanted);
  std::erase_if(wanted, [&](const auto& spelling) { return origins.contains(spelling.second); });
  origins.merge(rpm_origins(wanted, reporter));
  return origins;
}

bool is_license_name(const std::string& file_name) {
  return matches_any_glob({"licen[cs]e*", "copying*", "copyright*", "notice*"}, to_lower(file_name));
}

}  // namespace rockpack
