#include "core/verify/archives.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/cores.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "core/dist/contents.h"
#include "core/dist/dist.h"
#include "core/dist/stored_json.h"
#include "core/rocm/device_code.h"

namespace rockpack {

// An archive that is installed in a prefix of its own, from which it is copied into each workspace that needs
// it. The path of this prefix has the same length as a workspace's, so it can be replaced even inside a
// binary file.
class UnpackedArchive {
 public:
  UnpackedArchive(const PythonVersion& python,
                  const std::function<Installation(const InstallTarget&)>& install)
      : package_(install({prefix_, python})) {
    std::set<fs::path> code;
    for (const PackageFile& file : package_.files)
      if (file.elf || (file.device_code && file.device_code->kind != DeviceCode::Kind::data_file))
        code.insert(file.install_path);
    for (const fs::directory_entry& each : fs::recursive_directory_iterator(prefix_))
      entries_.push_back({each.path().lexically_relative(prefix_), each.symlink_status()});
    parallel_for(entries_.size(), [&](size_t i) {
      Entry& entry = entries_[i];
      const fs::path path = prefix_ / entry.path;
      entry.state = state_of_file(path);
      if (!fs::is_regular_file(entry.status)) return;
      entry.names_prefix = Content::of_file(path).contains(prefix_.native());
      entry.is_shared = !entry.names_prefix && code.contains(entry.path);
    });
  }

  const Installation& package() const { return package_; }

  // Whether this copy is still fit to use. A run may have written to a file that it shares with this copy
  // through a hard link.
  bool is_unchanged() const {
    return std::ranges::all_of(entries_, [&](const Entry& entry) {
      return !entry.is_shared || entry.state == state_of_file(prefix_ / entry.path);
    });
  }

  void copy_into(const fs::path& prefix) const {
    for (const Entry& entry : entries_)
      if (fs::is_directory(entry.status)) make_folder(prefix, entry.path);
    parallel_for(entries_.size(), [&](size_t i) {
      const Entry& entry = entries_[i];
      const fs::path from = prefix_ / entry.path;
      const fs::path to = prefix / entry.path;
      if (fs::is_directory(entry.status) || fs::exists(fs::symlink_status(to))) return;
      if (fs::is_symlink(entry.status))
        return fs::create_symlink(
            replace_all(fs::read_symlink(from).native(), prefix_.native(), prefix.native()), to);
      // Some file systems have no hard links.
      std::error_code unsupported;
      if (entry.is_shared) fs::create_hard_link(from, to, unsupported);
      if (unsupported || (!entry.is_shared && !entry.names_prefix)) fs::copy_file(from, to);
      if (entry.names_prefix)
        write_file(to, replace_all(read_file(from), prefix_.native(), prefix.native()),
                   entry.state.mode & 0777);
    });
  }

 private:
  struct Entry {
    fs::path path;  // Relative to the prefix. A folder comes before what it holds.
    fs::file_status status;
    FileState state;
    bool names_prefix = false;
    // Only code is shared through hard links. A package may write to any other file of its own, and that must
    // not affect another run.
    bool is_shared = false;
  };

  // Another package may already have installed a symlink in the folder's place, as with lib64. That is fine
  // if it stays inside the prefix.
  static void make_folder(const fs::path& prefix, const fs::path& folder) {
    const fs::path path = prefix / folder;
    if (!fs::is_symlink(path)) {
      fs::create_directory(path);
    } else if (!fs::is_directory(path) || !is_contained_path(fs::relative(path, prefix).string())) {
      throw Error(
          fmt::format("cannot install into {}: another package has a symlink there, which leads to no "
                      "folder of the prefix",
                      folder.string()));
    }
  }

  TemporaryFolder folder_;
  fs::path prefix_ = folder_.path() / "prefix";
  Installation package_;
  std::vector<Entry> entries_;
};

namespace {

std::optional<Diagnostic> find_archive_problem(const Manifest& manifest, ArtifactId id,
                                               const std::map<std::string, FileState>& hashed) {
  const ArtifactRecord& record = manifest[id];
  const std::string path = archive_path(record);
  const std::string copy_it = "copy the whole dist, or build it again";
  if (!fs::exists(path))
    return Diagnostic{.message = path + " is in the manifest, but not in the dist", .help = copy_it};
  const auto known = hashed.find(record.archive.sha256);
  const bool is_known = known != hashed.end() && known->second == state_of_file(path);
  if (!is_known && to_hex(sha256(Content::of_file(path))) != record.archive.sha256) {
    return Diagnostic{.message = path + " has changed since it was built",
                      .notes = {"the manifest gives its SHA-256 as " + record.archive.sha256},
                      .help = "build it again"};
  }
  const std::vector<std::string> missing = manifest.missing_siblings(id);
  if (missing.empty()) return std::nullopt;
  return Diagnostic{
      .message = fmt::format("{} needs {}, which is not in the dist", record.file, missing.front()),
      .help = copy_it};
}

}  // namespace

InstallSite::InstallSite(const InstallTarget& target, const Rules& rules)
    : target(target), rules(rules), key(to_string(target.python) + sha256(rules_as_text(rules))) {}

Archives::Archives(const Manifest& manifest, std::map<std::string, FileState> hashed, const Formats& formats,
                   WriteSettings cache, Reporter& reporter)
    : manifest_(manifest),
      hashed_(std::move(hashed)),
      formats_(formats),
      cache_(std::move(cache)),
      reporter_(reporter),
      states_(manifest.size()) {}

std::vector<ArtifactId> Archives::with_siblings(ArtifactId id) const {
  std::vector<ArtifactId> all = manifest_.all_siblings(id);
  std::erase(all, id);
  all.insert(all.begin(), id);
  return all;
}

bool Archives::is_intact(ArtifactId id) {
  State& state = state_of(id);
  const std::lock_guard lock(state.mutex);
  if (state.is_intact) return *state.is_intact;
  const std::optional<Diagnostic> problem = find_archive_problem(manifest_, id, hashed_);
  if (problem) reporter_.diagnostic(*problem);
  return state.is_intact.emplace(!problem);
}

bool Archives::can_install(ArtifactId id) {
  return std::ranges::all_of(with_siblings(id), [&](ArtifactId each) { return is_intact(each); });
}

void Archives::expect(ArtifactId subject) {
  for (const ArtifactId id : with_siblings(subject)) {
    const std::lock_guard lock(state_of(id).mutex);
    ++state_of(id).expected_runs;
  }
}

void Archives::release(ArtifactId subject) {
  for (const ArtifactId id : with_siblings(subject)) {
    State& state = state_of(id);
    const std::lock_guard lock(state.mutex);
    if (--state.expected_runs == 0) state.unpacked.clear();
  }
}

Installation Archives::unpack(ArtifactId id, const InstallTarget& target, const Rules& rules) {
  const ArtifactRecord& record = manifest_[id];
  const Format& format = formats_.named(record.format);
  fs::create_directories(target.prefix);
  // Decompressing holds a window of up to 128 MiB, and gains nothing from more threads than cores.
  static Cores cores;
  const std::lock_guard one(cores);
  Installation package = format.install(archive_path(record), target);
  read_native_facts(package, rules, cache_);
  if (state_of(id).is_intact.value_or(false))
    ContentsNote(archive_path(record), record.archive.sha256, format, rules, cache_).write(package, target);
  return package;
}

Installation Archives::install(ArtifactId id, const InstallSite& site,
                               std::vector<std::shared_ptr<const UnpackedArchive>>& kept) {
  const auto& [target, rules, key] = site;
  State& state = state_of(id);
  std::unique_lock lock(state.mutex);
  // An archive that only this run needs can be unpacked straight into the prefix, but only if it is the
  // first. The checks compare the files that two packages put at one path, so each later package needs its
  // own copy.
  if (state.expected_runs <= 1 && state.unpacked.empty() && !fs::exists(target.prefix))
    return unpack(id, target, rules);

  std::shared_ptr<const UnpackedArchive> unpacked =
      state.unpacked.contains(key) ? state.unpacked[key] : nullptr;
  if (!unpacked || !unpacked->is_unchanged()) {
    unpacked = std::make_shared<const UnpackedArchive>(
        target.python, [&](const InstallTarget& apart) { return unpack(id, apart, site.rules); });
  }
  if (state.expected_runs > 1) state.unpacked[key] = unpacked;
  lock.unlock();
  kept.push_back(unpacked);
  fs::create_directories(target.prefix);
  unpacked->copy_into(target.prefix);
  return unpacked->package();
}

}  // namespace rockpack
