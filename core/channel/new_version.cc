// `promote --version`, which turns a release candidate into the final release without building it again. Each
// format rewrites its file names, metadata and pins, and the static and load levels run on the result. A
// package inherits its GPU evidence only if every binary file in it and in its siblings hashes as before.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/digest.h"
#include "base/file.h"
#include "core/channel/checkout.h"
#include "core/channel/promote.h"
#include "core/channel/statements.h"
#include "core/gate/gpu_verdict.h"
#include "core/verify/verify.h"

namespace rockpack {
namespace {

class VersionChange {
 public:
  VersionChange(const Candidates& originals, const Promotion& promotion, fs::path scratch,
                const VerifyContext& context)
      : originals_(originals),
        promotion_(promotion),
        scratch_(std::move(scratch)),
        context_(context),
        dist_(scratch_ / "dist", context.formats, context.reporter) {
    for (const Candidate& original : originals) {
      if (!is_in_release(original.record)) continue;
      renamed_.push_back(original.record.name);
      // A host package's extras also pin the device packages that are not being promoted yet.
      for (const auto& [gpu, name] : original.record.device_packages) renamed_.push_back(name);
    }
  }

  std::vector<LocalPackage> run() {
    std::vector<ArtifactRecord> records;
    for (const Candidate& original : originals_) records.push_back(rewrite(original.record));
    const Manifest manifest(std::move(records));
    Config config = context_.config;
    config.verify.level = Level::load;
    const VerifyResult result =
        verify(manifest, required_runs(manifest, config), {.artifacts = manifest.ids()},
               {config, context_.formats, context_.environment, context_.reporter});

    const Manifest before = manifest_of(originals_);
    std::vector<LocalPackage> packages;
    for (const ArtifactId id : manifest.ids()) {
      Candidate& candidate =
          packages.emplace_back(read_local_package(manifest[id], result.evidence)).candidate;
      const bool inherits = keeps_native_files(manifest, id);
      for (const Evidence& run : originals_[id].evidence) {
        if (!changed_sibling(run, before, id).empty()) continue;
        // A new version never clears a failure, at any level.
        const bool has_failed = any_failed(run.checks);
        const bool ran_kernels =
            worst_check(run, Level::gpu) != nullptr || worst_check(run, Level::dispatch) != nullptr;
        if (has_failed || (inherits && ran_kernels)) candidate.evidence.push_back(run);
      }
      sort_evidence(candidate.evidence);
    }
    return packages;
  }

 private:
  bool is_in_release(const ArtifactRecord& record) const {
    return try_parse_version(listing_of(record).version) == promotion_.release.version;
  }

  ArtifactRecord rewrite(const ArtifactRecord& original) {
    ArtifactRecord record = original;
    record.root = dist_.root_for(original.gpu_folder);
    for (std::string& file : record.sibling_files) {
      if (const auto found = new_files_.find(record.root / file); found != new_files_.end())
        file = found->second;
    }
    if (is_in_release(original)) {
      restamp(record);
    } else if (record.sibling_files == original.sibling_files) {
      fetch_package(*promotion_.source, original, record.root / record.file, context_.reporter);
    } else {
      throw Error(fmt::format("{} {} pins a package of this release, and has a version of its own",
                              record.name, record.version));
    }
    dist_.add_archive(record, [] {});
    return record;
  }

  void restamp(ArtifactRecord& record) {
    const Format& format = context_.formats.named(record.format);
    if (!format.info().can_restamp) {
      throw Error(
          Diagnostic{.message = fmt::format("the {} format cannot change a package's version", record.format),
                     .help = "promote it without --version, or build the final version"});
    }
    const TemporaryFolder download(scratch_);
    const fs::path old_archive = download.path() / record.file_name();
    fetch_package(*promotion_.source, record, old_archive, context_.reporter);
    const Restamp change{promotion_.new_version, listing_of(record).version, renamed_, record.version_files};
    const Restamped written = format.restamp(old_archive, change, record.root, promotion_.settings);

    const fs::path new_archive = record.root / written.file;
    if (binary_digests(format, old_archive) != binary_digests(format, new_archive)) {
      changed_.insert(new_archive);
      context_.reporter.warning(
          {.message = fmt::format("the native files of {} changed with its version", written.file),
           .notes = {"so neither it nor what needs it inherits GPU evidence"}});
    }
    new_files_[record.root / record.file] = written.file;
    for (Dependency& dependency : record.dependencies) {
      if (dependency.kind == Dependency::Kind::sibling && std::ranges::count(renamed_, dependency.name) != 0)
        dependency.version = promotion_.new_version;
    }
    record.source_version = promotion_.new_version;
    record.version = written.version;
    record.requirements = written.requirements;
    record.file = written.file;
    record.channel_file = written.channel_file;
    record.archive = written.archive;
  }

  // The digests of an archive's binary files, for comparing the old archive with the new. Installing may
  // write the prefix into a file, so both are installed at the same prefix. A folder's name may hold the
  // version, so each file is identified by its base name.
  std::multiset<std::string> binary_digests(const Format& format, const fs::path& archive) const {
    const fs::path prefix = scratch_ / "prefix";
    fs::create_directories(prefix);
    std::multiset<std::string> digests;
    for (const PackageFile& file : format.install(archive, {prefix}).files) {
      if (is_binary(file))
        digests.insert(sha256(file.content) + fs::path(file.install_path).filename().string());
    }
    fs::remove_all(prefix);
    return digests;
  }

  bool keeps_native_files(const Manifest& manifest, ArtifactId id) const {
    const auto has_changed = [&](ArtifactId each) {
      return changed_.contains(manifest[each].root / manifest[each].file);
    };
    return !has_changed(id) && std::ranges::none_of(manifest.all_siblings(id), has_changed);
  }

  const Candidates& originals_;
  const Promotion& promotion_;
  fs::path scratch_;
  const VerifyContext& context_;
  Dist dist_;
  std::vector<std::string> renamed_;

  std::map<fs::path, std::string> new_files_;  // Each file's new name, by its old path under the new root.
  std::set<fs::path> changed_;                 // Archives whose native files differ from the old ones.
};

}  // namespace

std::vector<LocalPackage> give_new_version(const Candidates& originals, const Promotion& promotion,
                                           const fs::path& scratch, const VerifyContext& context) {
  return VersionChange(originals, promotion, scratch, context).run();
}

}  // namespace rockpack
