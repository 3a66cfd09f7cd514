// The checks that a publisher makes before it uploads anything. They are declared in channel.h.
#include <fmt/core.h>

#include <algorithm>

#include "core/channel/channel.h"
#include "core/channel/statements.h"
#include "core/channel/tombstones.h"

namespace rockpack {
namespace {

Diagnostic gpu_clash(const std::string& path, const std::vector<std::string>& one,
                     const std::vector<std::string>& other) {
  return {
      .message = fmt::format("the builds for {} and for {} would share the path {}", gpu_list(one),
                             gpu_list(other), path),
      .notes = {"a file's name cannot say which GPUs it is for"},
      .help =
          "build once for all the GPUs, best with --split-gpus, or give each its own folder with --each-gpu"};
}

std::optional<Diagnostic> find_conflict(PublishedPackage& package, const Store& store,
                                        const CatalogPage& page) {
  const ArtifactRecord& record = package.record;
  const std::string path = record.channel_path();
  if (find_listing(page.pruning, path) != nullptr) return being_pruned(store, path);
  const Listing* listed = find_listing(page.files, path);
  const std::optional<std::string> digest = store.digest_of(path);
  if ((digest && digest != record.archive.sha256) ||
      (listed != nullptr && listed->sha256 != record.archive.sha256))
    return taken_path(store, record);
  if (digest) package.transfer = Transfer::present;
  // `prune` writes the tombstone before it deletes the file. Since the tombstone is read after the file was
  // looked for, at least one of the two is found. The same bytes may be published again, unless they were
  // yanked or had failed.
  const std::optional<Tombstone> pruned = listed != nullptr ? std::nullopt : read_tombstone(store, path);
  if (!pruned || (pruned->was_sound && pruned->sha256 == record.archive.sha256)) return std::nullopt;
  return Diagnostic{
      .message = fmt::format(
          "{} was published {}, and then pruned", store.url(path),
          pruned->sha256 == record.archive.sha256 ? "and was yanked or failed" : "with other bytes"),
      .notes = {"lock files and caches may still know it by that name"},
      .help = "give this build a new version"};
}

}  // namespace

Diagnostic taken_path(const Store& store, const ArtifactRecord& record) {
  const Listing ours = listing_of(record);
  for (const Listing& theirs : Catalog(store).listings(record.name)) {
    if (theirs.path == ours.path && theirs.gpus != ours.gpus)
      return gpu_clash(store.url(ours.path), theirs.gpus, ours.gpus);
  }
  return {.message = store.url(ours.path) + " is already published, with other bytes",
          .notes = {"a published file is never replaced"},
          .help = "give this build a new version; `rockpack yank` withdraws the old one"};
}

Diagnostic being_pruned(const Store& store, const std::string& path) {
  return {.message = store.url(path) + " is being pruned",
          .help = "publish again once `rockpack prune` has ended; if it was cut short, run it again first"};
}

void check_paths(const std::vector<Upload>& uploads, const Formats& formats) {
  Diagnostics diagnostics;
  std::map<std::string, const ArtifactRecord*> owners;
  for (const Upload& upload : uploads) {
    const ArtifactRecord& record = upload.statement.record;
    if (!record.is_built()) continue;
    // A missing plugin throws here, before the uploads, rather than at the indexes.
    formats.named(record.format);
    const std::string path = record.channel_path();
    const ArtifactRecord* owner = owners.emplace(path, &record).first->second;
    if (owner->archive.sha256 == record.archive.sha256) continue;
    diagnostics.error(owner->gpus != record.gpus
                          ? gpu_clash(path, owner->gpus, record.gpus)
                          : Diagnostic{.message = "two packages would share the path " + path});
  }
  diagnostics.throw_if_errors(ExitCode::failed);
}

std::vector<PublishedPackage> find_present(const std::vector<Upload>& uploads, const Store& store,
                                           const CatalogPages& pages) {
  std::vector<PublishedPackage> packages(uploads.size());
  std::vector<std::optional<Diagnostic>> conflicts(uploads.size());
  over_connections(uploads.size(), [&](size_t index) {
    const Statement& statement = uploads[index].statement;
    packages[index] = {statement.record, statement.judgement};
    if (statement.judgement.released())
      conflicts[index] =
          find_conflict(packages[index], store, pages.at(normalize_project_name(statement.record.name)));
  });
  Diagnostics diagnostics;
  for (const std::optional<Diagnostic>& conflict : conflicts)
    if (conflict) diagnostics.error(*conflict);
  diagnostics.throw_if_errors(ExitCode::failed);
  return packages;
}

void check_version_order(const std::vector<Upload>& uploads, const CatalogPages& pages, Reporter& reporter) {
  std::set<std::string> seen;
  for (const Upload& upload : uploads) {
    const Listing file = listing_of(upload.statement.record);
    const std::optional<Version> version = try_parse_version(file.version);
    if (!upload.statement.judgement.released() || has_host(file.split_role) || !version ||
        !seen.insert(file.name + " " + file.version).second)
      continue;
    const std::vector<Listing>& listed = pages.at(normalize_project_name(file.name)).files;
    if (std::ranges::count(listed, file.version, &Listing::version) != 0) continue;
    const auto outranks_it = [&](const Listing& each) {
      return each.is_sound() && each.gpu_folder() == file.gpu_folder() &&
             public_version(each.version) == public_version(file.version) &&
             try_parse_version(each.version) > version;
    };
    const auto earlier = std::ranges::find_if(listed, outranks_it);
    if (earlier == listed.end()) continue;
    reporter.warning({.message = fmt::format("pip, uv and conda will take {} {} for newer than {}", file.name,
                                             earlier->version, file.version),
                      .notes = {"they go by the text after the +, and rockpack by the order of publication"},
                      .help = "put a date or a build number before the +, as in 1.0.dev20260131+gab23b96"});
  }
}

}  // namespace rockpack
