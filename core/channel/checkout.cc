#include "core/channel/checkout.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/cache.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/text.h"
#include "formats/json.h"
#include "formats/kpack.h"
#include "formats/offload_bundle.h"
#include "formats/split_code.h"
#include "rpath/elf_info.h"

namespace rockpack {
namespace {

// Whether all of the package's binary files and symlinks lie in site-packages. If not, its RPATHs or symlinks
// rely on the prefix around that folder.
bool fits_a_checkout(const Package& package) {
  return !package.site_packages.empty() && std::ranges::all_of(package.files, [&](const PackageFile& file) {
    return package.path_in_site_packages(file) || (file.link_target.empty() && !is_binary(file));
  });
}

// An installer's records of a package are left out, since they would make the checkout look like an
// installation.
bool is_bookkeeping(const fs::path& path) {
  return path.begin()->extension() == ".dist-info" || *path.begin() == "conda-meta";
}

// Whether it is a library, a program or device code. Other binary files, such as tables and images, may be
// the user's work.
bool is_compiled(const Content& content) {
  return is_elf(content) || content.starts_with("!<arch>\n") || starts_with_bundle(content) ||
         is_code_file(content) || is_kpack_archive(content);
}

// Identifies what is at a path: a file's digest, or a symlink's target. Empty for a folder or the like.
std::string fingerprint_of(const fs::path& path) {
  if (fs::is_symlink(path)) return "-> " + fs::read_symlink(path).string();
  return fs::is_regular_file(path) ? to_hex(sha256(Content::of_file(path))) : "";
}

std::string fingerprint_of(const PackageFile& file) {
  return file.link_target.empty() ? to_hex(sha256(file.content)) : "-> " + file.link_target;
}

// The fingerprints of the files that earlier pulls put in a checkout. The list lies in the cache, so that the
// checkout gains no extra file. Losing it is safe: fewer files are then replaced.
class PulledFiles {
 public:
  explicit PulledFiles(const std::string& checkout) {
    if (default_cache_folder().empty()) return;
    path_ = default_cache_folder() / "checkouts-v1" / (to_hex(sha256(checkout)) + ".json");
    if (!fs::exists(path_)) return;
    if (Json stored = Json::parse(read_file(path_), nullptr, false); stored.is_object())
      files_ = std::move(stored);
  }

  bool knows(const std::string& path) const { return files_.contains(path); }
  bool has(const std::string& path, const std::string& fingerprint) const {
    return knows(path) && files_[path] == fingerprint;
  }
  void add(const std::string& path, const std::string& fingerprint) { files_[path] = fingerprint; }

  void store(Reporter& reporter) const {
    try {
      if (!path_.empty()) write_file(path_, to_json_text(files_));
    } catch (const std::exception& error) {
      reporter.warning({.message = fmt::format("cannot note which files were pulled: {}", error.what())});
    }
  }

 private:
  fs::path path_;
  Json files_ = Json::object();
};

struct Placement {
  const PackageFile* file;
  std::string path;           // In the checkout.
  bool is_generated = false;  // rockpack brought it in or made it, so that no checkout has it as a source.
  // Per-GPU data and the files of a prefix have to match the code beside them, so the user is warned if the
  // checkout's own version is kept.
  bool has_to_fit = false;
  std::string fingerprint;
  // The folder that it would really lie in, after following the symlinks that the checkout had at the start.
  fs::path folder;
};

// Whether what the checkout has at the file's path may be overwritten, because a build or a pull can make it
// again. `found` is its fingerprint.
bool may_replace(const Placement& placement, const std::string& root, const std::string& found,
                 const PulledFiles& pulled) {
  const fs::path target = root + placement.path;
  const PackageFile& file = *placement.file;
  if (found.empty()) return false;
  if (pulled.has(placement.path, found)) return true;
  const bool is_native = !file.link_target.empty() || is_compiled(file.content);
  if (!is_native && (!placement.is_generated || pulled.knows(placement.path))) return false;
  // If no symlink is involved, the path alone shows that this is a build's output. A symlink at the path or
  // above it may lead to any file of the user's, so then the file itself must be a compiled one.
  if (file.link_target.empty() && fs::weakly_canonical(target) == target && !fs::is_symlink(target))
    return true;
  return !fs::exists(target) || (fs::is_regular_file(target) && is_compiled(Content::of_file(target)));
}

// Removes the placements that are not to be written: those that are up to date, and those that would
// overwrite the user's files. Throws, before anything is written, if a compiled file cannot be placed, since
// the package would not work without it.
void spare_the_users_files(std::vector<Placement>& placements, const std::string& root,
                           const PulledFiles& pulled, Reporter& reporter) {
  std::vector<std::string> blocked;
  std::vector<std::string> kept;
  std::erase_if(placements, [&](const Placement& each) {
    if (!(each.folder / "").string().starts_with(root))
      throw Error(fmt::format("{} would lie outside {}, by way of a symlink", each.path, root));
    if (!fs::exists(fs::symlink_status(root + each.path))) return false;
    const std::string found = fingerprint_of(root + each.path);
    if (found == each.fingerprint) return true;
    if (may_replace(each, root, found, pulled)) return false;
    if (each.file->link_target.empty() && is_compiled(each.file->content)) {
      blocked.push_back(each.path);
    } else if (each.is_generated || each.has_to_fit || !each.file->link_target.empty() ||
               is_binary(*each.file)) {
      kept.push_back(each.path);
    }
    return true;
  });
  constexpr size_t most_shown = 10;
  if (!blocked.empty()) {
    throw Error(
        Diagnostic{.message = "the checkout has something else where the package has its compiled files",
                   .notes = first_few(blocked, most_shown),
                   .help = "move those away, and pull again"});
  }
  if (kept.empty()) return;
  reporter.warning(
      {.message = fmt::format("keeping the checkout's own version of {}", count_of(kept.size(), "file")),
       .notes = first_few(kept, most_shown),
       .help = "to get the package's, delete a file and pull again"});
}

// A library's RPATH starts from the folder where it really lies. So if one top folder is a symlink to
// somewhere else, its libraries may not find those in the others.
void warn_of_parted_libraries(const std::vector<Placement>& placements, const std::string& root,
                              Reporter& reporter) {
  std::set<fs::path> tops;
  for (const Placement& each : placements)
    if (each.file->link_target.empty() && is_compiled(each.file->content))
      tops.insert(*fs::path(each.path).begin());
  for (const fs::path& top : tops) {
    const fs::path real = fs::weakly_canonical(root / top);
    if (tops.size() == 1 || !fs::is_directory(real) || real.parent_path() / "" == root) continue;
    reporter.warning(
        {.message = fmt::format("{} is a symlink to {}, from where its libraries may not find the others",
                                top.string(), real.string()),
         .help = "give --into " + real.parent_path().string()});
  }
}

// A symlink that is in the way is itself replaced. Nothing is written through it.
void place(const PackageFile& file, const fs::path& target) {
  if (file.link_target.empty()) {
    OutputFile output(target, file.executable ? 0777 : 0666);
    output.append(file.content);
    output.commit();
  } else {
    fs::remove(target);
    fs::create_directories(target.parent_path());
    fs::create_symlink(file.link_target, target);
  }
}

}  // namespace

bool is_binary(const PackageFile& file) {
  constexpr uint64_t sample_size = 8000;
  return file.link_target.empty() &&
         file.content.read(0, std::min(sample_size, file.content.size())).find('\0') != std::string::npos;
}

void unpack_into_checkout(const std::vector<DownloadedPackage>& packages, const fs::path& checkout,
                          const std::optional<PythonVersion>& python, const Formats& formats,
                          Reporter& reporter) {
  const PassTimer timer(reporter, "unpack");
  const TemporaryFolder prefix;
  InstallTarget target{.prefix = prefix.path()};
  if (python) target.python = *python;
  std::vector<Installation> installations;
  for (const DownloadedPackage& package : packages)
    installations.push_back(formats.named(package.record.format).install(package.archive, target));
  const bool flattens = std::ranges::all_of(installations, fits_a_checkout);

  fs::create_directories(checkout);
  const std::string root = fs::canonical(checkout) / "";
  std::vector<Placement> placements;
  for (size_t index = 0; index < packages.size(); ++index) {
    const Installation& installation = installations[index];
    const ArtifactRecord& record = packages[index].record;
    std::set<std::string> added;
    for (const RecordedFile& file : record.added_files) added.insert(file.path);
    for (const PackageFile& file : installation.files) {
      const std::optional<std::string> inside = installation.path_in_site_packages(file);
      if (flattens && !inside) continue;
      const fs::path path = flattens ? *inside : file.install_path;
      if (is_bookkeeping(path)) continue;
      placements.push_back({&file, path.lexically_normal(), added.contains(file.archive_path),
                            has_host(record.split_role) || !inside, fingerprint_of(file),
                            fs::weakly_canonical((root / path).parent_path())});
    }
  }
  warn_of_parted_libraries(placements, root, reporter);
  PulledFiles pulled(root);
  spare_the_users_files(placements, root, pulled, reporter);
  for (const Placement& each : placements) {
    // A symlink that was placed just now may lead to a file that was never looked at.
    if (fs::weakly_canonical(fs::path(root + each.path).parent_path()) != each.folder)
      throw Error(fmt::format("{} would be written through a symlink of its own package", each.path));
    place(*each.file, root + each.path);
    pulled.add(each.path, each.fingerprint);
  }
  pulled.store(reporter);
}

}  // namespace rockpack
