// RPM's database has had three formats, so the rpm program reads it.
#include "base/file.h"
#include "base/lists.h"
#include "base/process.h"
#include "base/text.h"
#include "core/environment/system_packages.h"

namespace rockpack {
namespace {

using Words = std::vector<std::string>;

constexpr size_t most_paths_at_once = 1000;

// The lines of its answer, in their fields. Its complaints, as of a file that it does not know, have one.
std::vector<Words> query(const Words& words, Reporter& reporter) {
  const TemporaryFolder folder;
  Program program{.arguments = {"rpm", "--query"}, .log = folder.path() / "answer", .shown_arguments = 4};
  append(program.arguments, words);
  run_program(program, reporter);
  std::vector<Words> rows;
  for (const std::string& line : split(read_file(program.log), "\n")) rows.push_back(split(line, "\t"));
  return rows;
}

std::set<std::string> owners_of(const Spellings& wanted, Reporter& reporter) {
  std::set<std::string> owners;
  for (auto next = wanted.begin(); next != wanted.end();) {
    Words words{"--file", "--queryformat=owner\t%{NAME}-%{VERSION}-%{RELEASE}.%{ARCH}\n"};
    for (; next != wanted.end() && words.size() < most_paths_at_once; ++next) words.push_back(next->first);
    for (const Words& row : query(words, reporter))
      if (row.size() == 2 && row[0] == "owner") owners.insert(row[1]);
  }
  return owners;
}

// Older packages list their licences as documents.
bool is_license(const std::string& flags, const fs::path& path) {
  return fs::is_regular_file(path) &&
         (flags.find('l') != std::string::npos ||
          (flags.find('d') != std::string::npos && is_license_name(path.filename())));
}

void add_package(const std::string& package, const Spellings& wanted, Origins& origins, Reporter& reporter) {
  const auto origin = std::make_shared<Origin>();
  const std::string format =
      "--queryformat=package\t%{NAME}\t%{VERSION}-%{RELEASE}\t%{LICENSE}\n[file\t-%{FILEFLAGS:fflags}\t%{"
      "FILENAMES}\n]";
  for (const Words& row : query({format, package}, reporter)) {
    if (row.size() == 4 && row[0] == "package")
      *origin = {
          .name = row[1], .version = row[2], .purl = system_purl("rpm", row[1], row[2]), .license = row[3]};
    if (row.size() != 3 || row[0] != "file") continue;
    const fs::path path = row[2];
    if (wanted.contains(path)) origins.emplace(wanted.at(path), origin);
    if (is_license(row[1], path)) origin->license_files.push_back({path.filename(), Content::of_file(path)});
  }
}

}  // namespace

Origins rpm_origins(const Spellings& wanted, Reporter& reporter) {
  Origins origins;
  if (wanted.empty() || !find_program("rpm")) return origins;
  for (const std::string& package : owners_of(wanted, reporter))
    add_package(package, wanted, origins, reporter);
  return origins;
}

}  // namespace rockpack
