#include "core/stage/python_environment.h"

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/glob.h"
#include "base/process.h"
#include "base/text.h"

namespace rockpack {
namespace {

std::multimap<std::string, OwnedFile> read_libraries(const fs::path& site_packages) {
  std::multimap<std::string, OwnedFile> libraries;
  for (const fs::path& record : expand_glob(site_packages / "*.dist-info/RECORD")) {
    const std::string stem = record.parent_path().stem();
    const size_t dash = stem.rfind('-');
    const Dependency owner{.kind = Provider::Kind::python_distribution,
                           .name = normalize_project_name(stem.substr(0, dash)),
                           .version = stem.substr(dash + 1)};
    for (const std::string& row : split(read_file(record), "\r\n")) {
      const std::string path = row.substr(0, row.find(','));
      const std::string name = fs::path(path).filename();
      if (name.find(".so") != std::string::npos)
        libraries.emplace(name, OwnedFile{owner, site_packages, path});
    }
  }
  return libraries;
}

}  // namespace

std::vector<fs::path> site_packages_of(const fs::path& python) {
  const std::optional<fs::path> program = find_program(python.empty() ? "python3" : python.string());
  if (!program && !python.empty()) throw Error("there is no Python at " + python.string(), ExitCode::usage);
  std::vector<fs::path> folders;
  if (!program) return folders;
  // Not through the interpreter's own link, which leads out of a virtual environment.
  const fs::path prefix = fs::canonical(fs::absolute(*program).parent_path()).parent_path();
  for (const char* pattern :
       {"lib*/python3*/site-packages", "local/lib/python3*/dist-packages", "lib/python3/dist-packages"}) {
    for (const fs::path& folder : expand_glob(prefix / pattern))
      if (std::ranges::count(folders, fs::canonical(folder)) == 0) folders.push_back(fs::canonical(folder));
  }
  return folders;
}

std::vector<OwnedFile> PythonDistributions::named(const std::string& name, const fs::path& site_packages) {
  if (!libraries_.contains(site_packages)) libraries_[site_packages] = read_libraries(site_packages);
  std::vector<OwnedFile> files;
  for (auto [each, end] = libraries_[site_packages].equal_range(name); each != end; ++each)
    files.push_back(each->second);
  return files;
}

std::vector<OwnedFile> PythonDistributions::named(const std::string& name) {
  std::vector<OwnedFile> files;
  for (const fs::path& folder : site_packages_of(python_))
    std::ranges::move(named(name, folder), std::back_inserter(files));
  return files;
}

std::optional<OwnedFile> PythonDistributions::owner_of(const fs::path& library) {
  const fs::path file = fs::canonical(library.parent_path()) / library.filename();
  for (fs::path folder = file.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    if (folder.filename() != "site-packages" && folder.filename() != "dist-packages") continue;
    for (const OwnedFile& owned : named(file.filename(), folder))
      if (folder / owned.path == file) return owned;
  }
  return std::nullopt;
}

}  // namespace rockpack
