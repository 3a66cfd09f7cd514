#include "core/channel/channel.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "core/channel/failure_reports.h"
#include "core/sign/bundle.h"

namespace rockpack {
namespace {

std::string gpu_list(const std::vector<std::string>& gpus) {
  return gpus.empty() ? "no named GPU" : join(gpus, ", ");
}

Diagnostic gpu_clash(const std::string& path, const std::vector<std::string>& one,
                     const std::vector<std::string>& other) {
  return {
      .message = fmt::format("the builds for {} and for {} would share the path {}", gpu_list(one),
                             gpu_list(other), path),
      .notes = {"a file's name cannot say which GPUs it is for"},
      .help =
          "build once for all the GPUs, best with --split-gpus, or give each its own folder with --each-gpu"};
}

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

void check_paths(const std::vector<Upload>& uploads, const Formats& formats) {
  Diagnostics diagnostics;
  std::map<std::string, const ArtifactRecord*> owners;
  for (const Upload& upload : uploads) {
    const ArtifactRecord& record = upload.statement.record;
    if (record.state != ArtifactRecord::State::built) continue;
    formats.named(record.format);  // Throws now if its plugin is missing, and not at the indexes.
    const std::string path = record.channel_path();
    const ArtifactRecord* owner = owners.emplace(path, &record).first->second;
    if (owner->archive.sha256 == record.archive.sha256) continue;
    diagnostics.error(owner->gpus != record.gpus
                          ? gpu_clash(path, owner->gpus, record.gpus)
                          : Diagnostic{.message = "two packages would share the path " + path});
  }
  diagnostics.throw_if_errors(ExitCode::failed);
}

std::vector<PublishedPackage> find_present(const std::vector<Upload>& uploads, const Store& store) {
  Diagnostics diagnostics;
  std::vector<PublishedPackage> packages;
  for (const Upload& upload : uploads) {
    const ArtifactRecord& record = upload.statement.record;
    packages.push_back({record, upload.statement.judgement});
    if (!upload.statement.judgement.released()) continue;
    const std::optional<std::string> digest = store.digest_of(record.channel_path());
    if (digest == record.archive.sha256) {
      packages.back().transfer = Transfer::present;
    } else if (digest) {
      diagnostics.error(taken_path(store, record));
    }
  }
  diagnostics.throw_if_errors(ExitCode::failed);
  return packages;
}

void send_package(const Upload& upload, const Store& store, Reporter& reporter) {
  const ArtifactRecord& record = upload.statement.record;
  const std::string path = record.channel_path();
  reporter.status(fmt::format("sending {} ({})", path, format_size(record.archive.size)));
  // If the key is taken, it may be by our own request whose reply was lost.
  if (!upload.send(store, path) && store.digest_of(path) != record.archive.sha256)
    throw Error(taken_path(store, record));
}

// The first signature stays, like the file that it is for.
void sign(const Upload& upload, const Store& store, const PrivateKey& key, Reporter& reporter) {
  const ArtifactRecord& record = upload.statement.record;
  const std::string path = record.channel_path() + bundle_suffix;
  const std::string ours = sign_bundle(to_json_text(upload.statement), key);
  std::string stored;
  store.update({path, "application/json",
                [&](const std::optional<std::string>& earlier) { return stored = earlier.value_or(ours); }});

  const std::string origin = store.url(path);
  if (parse_statement(peek_bundle(stored, origin), origin).record.archive.sha256 != record.archive.sha256)
    throw Error(taken_path(store, record));
  if (!is_signed_by(stored, key.public_key(), origin))
    reporter.warning({.message = origin + " was signed earlier with another key, and stays so"});
  if (!upload.bundle_copy.empty() &&
      access(fs::absolute(upload.bundle_copy).parent_path().c_str(), W_OK) == 0)
    write_file(upload.bundle_copy, stored);
}

// Each GPU folder has indexes of its own.
class IndexChanges {
 public:
  void add(const ArtifactRecord& record, IndexChange::Kind kind, const std::string& reason) {
    changes_[{record.gpu_folder, record.format}].push_back(
        {kind, record.channel_file, record.archive, reason});
  }

  void apply(const Store& store, const Formats& formats) const {
    for (const auto& [place, changes] : changes_) {
      const Format& format = formats.named(place.second);
      const fs::path gpu_folder = place.first;
      if (!format.info().can_index) continue;
      format.index(changes, [&](const IndexPage& page) {
        const std::string key = gpu_folder / page.key;
        if (!is_contained_path(key))
          throw Error(fmt::format("the index page {} would lie outside the channel", key));
        store.update({key, page.content_type, page.merge});
      });
    }
  }

 private:
  std::map<std::pair<std::string, std::string>, std::vector<IndexChange>> changes_;
};

std::string read_bundle(const Store& store, const std::string& path) {
  const std::optional<std::string> bundle = store.read(path + bundle_suffix);
  if (!bundle)
    throw Error(fmt::format("{} is not signed: there is no {} beside it", store.url(path), bundle_suffix),
                ExitCode::check_failed);
  return *bundle;
}

[[noreturn]] void refuse_mismatch(const Store& store, const std::string& path, const ArtifactRecord& record) {
  throw Error(
      Diagnostic{.message = store.url(path) + " is not what the channel says it is",
                 .notes = {fmt::format("its signature is for {} {} for {}, at {}, with SHA-256 {}",
                                       record.name, record.version, gpu_list(record.gpus),
                                       record.channel_path(), record.archive.sha256)},
                 .help = "the channel was changed by someone other than the publisher; tell its owner"},
      ExitCode::check_failed);
}

Statement open_statement(const Store& store, const ChannelFile& file, const std::vector<PublicKey>& trusted) {
  const std::string origin = store.url(file.path + bundle_suffix);
  Statement statement = parse_statement(open_bundle(read_bundle(store, file.path), trusted, origin), origin);
  if (statement.record.channel_path() != file.path || statement.record.archive.sha256 != file.sha256)
    refuse_mismatch(store, file.path, statement.record);
  return statement;
}

}  // namespace

std::vector<PublishedPackage> publish(const std::vector<Upload>& uploads, const Destination& destination,
                                      const Formats& formats, Reporter& reporter) {
  const PassTimer timer(reporter, "upload");
  const Store& store = *destination.store;
  // This comes first, so that no other mistake keeps the news from the channel.
  std::vector<bool> is_live;
  for (const Upload& upload : uploads)
    is_live.push_back(report_late_failures(upload.statement, destination, reporter));
  check_paths(uploads, formats);
  std::vector<PublishedPackage> packages = find_present(uploads, store);
  for (size_t index = 0; index < uploads.size(); ++index)
    packages[index].is_live_with_failure = is_live[index];
  if (destination.dry_run) return packages;

  for (size_t index = 0; index < uploads.size(); ++index) {
    if (!packages[index].judgement.released()) continue;
    if (packages[index].transfer == Transfer::none) {
      send_package(uploads[index], store, reporter);
      packages[index].transfer = Transfer::uploaded;
    }
    sign(uploads[index], store, destination.key.value(), reporter);
  }

  IndexChanges changes;
  for (const PublishedPackage& package : packages) {
    if (!package.judgement.released()) continue;
    const Listing listing = Catalog(store).add(listing_of(package.record));
    if (listing.yanked) {
      reporter.warning({.message = listing.path + " was yanked, and stays so"});
    } else {
      changes.add(package.record, IndexChange::Kind::add, "");
    }
  }
  changes.apply(store, formats);
  return packages;
}

Statement read_signed_statement(const Store& store, const Listing& listing,
                                const std::vector<PublicKey>& trusted) {
  Statement statement = open_statement(store, {listing.path, listing.sha256}, trusted);
  Listing signed_listing = listing_of(statement.record);
  signed_listing.yanked = listing.yanked;
  signed_listing.has_failure_report = listing.has_failure_report;
  if (signed_listing != listing) refuse_mismatch(store, listing.path, statement.record);
  if (listing.has_failure_report) add_failure_report(store, statement, trusted);
  return statement;
}

Statement read_needed_statement(const Store& store, const ChannelFile& file, const ArtifactRecord& dependent,
                                const std::vector<PublicKey>& trusted) {
  Statement statement = open_statement(store, file, trusted);
  for (const Listing& listing : Catalog(store).listings(statement.record.name)) {
    if (listing.path != file.path) continue;
    if (listing.yanked) {
      throw Error(Diagnostic{.message = fmt::format("{} {} needs {}, which was yanked", dependent.name,
                                                    dependent.version, listing.path),
                             .help = "name another version, as NAME==VERSION"});
    }
    if (listing.has_failure_report) add_failure_report(store, statement, trusted);
  }
  return statement;
}

Fetched fetch_package(const Store& store, const ArtifactRecord& record, const fs::path& save_as,
                      Reporter& reporter) {
  const std::string path = record.channel_path();
  reporter.status(fmt::format("reading {} ({})", path, format_size(record.archive.size)));
  Fetched fetched = store.fetch(path, record.archive.size, save_as);
  if (fetched.sha256 == record.archive.sha256) return fetched;
  throw Error(Diagnostic{.message = store.url(path) + " is not the file that was signed",
                         .notes = {fmt::format("its SHA-256 is {}, and the signature is for {}",
                                               fetched.sha256, record.archive.sha256)}},
              ExitCode::check_failed);
}

void yank(const Store& store, const std::vector<Listing>& listings, const std::string& reason,
          const Formats& formats) {
  IndexChanges changes;
  for (const Listing& listing : listings) {
    formats.named(listing.format);  // Throws before the first write if its plugin is missing.
    const std::string origin = store.url(listing.path + bundle_suffix);
    changes.add(parse_statement(peek_bundle(read_bundle(store, listing.path), origin), origin).record,
                IndexChange::Kind::yank, reason);
  }
  for (const Listing& listing : listings) Catalog(store).yank(listing, reason);
  changes.apply(store, formats);
}

}  // namespace rockpack
