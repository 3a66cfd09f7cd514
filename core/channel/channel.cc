#include "core/channel/channel.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/digest.h"
#include "base/file.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/channel/claims.h"
#include "core/channel/debug_files.h"
#include "core/channel/failure_reports.h"
#include "core/channel/indexes.h"
#include "core/channel/kept_settings.h"
#include "core/channel/statements.h"
#include "core/channel/tombstones.h"
#include "core/sign/bundle.h"

namespace rockpack {
namespace {

std::string page_name(const Upload* upload) { return normalize_project_name(upload->statement.record.name); }

std::string path_of(const Upload* upload) { return upload->statement.record.channel_path(); }

// The steps of one publish, which publish() below takes in order. `prune` may run at the same time and
// neither takes a lock, so several steps allow for a file that vanishes.
class Publisher {
 public:
  Publisher(const std::vector<Upload>& uploads, const Destination& destination, const ChannelContext& channel)
      : destination_(destination),
        channel_(channel),
        store_(channel.store),
        formats_(channel.formats),
        reporter_(channel.reporter) {
    std::set<std::string> digests;
    for (const Upload& upload : uploads) digests.insert(upload.statement.record.archive.sha256);
    batch_ = to_hex(sha256(join({digests.begin(), digests.end()}, " "))).substr(0, 12);
    for (const Upload& upload : uploads) {
      if (!upload.statement.judgement.released()) continue;
      released_.push_back(&upload);
      add_once(names_, page_name(&upload));
    }
    for (const std::string& name : names_) {
      pages_[name] = Catalog(store_).page(name);
      for (const Listing& listing : pages_[name].files) paths_by_digest_[listing.sha256] = listing.path;
    }
  }

  const CatalogPages& pages() const { return pages_; }

  void claim_what_is_needed() const {
    std::vector<Listing> arriving;
    for (const Upload* upload : released_)
      if (listing_for(upload) == nullptr) arriving.push_back(listing_of(upload->statement));
    claim_needed_files(arriving, pages_, channel_,
                       [&](const CatalogPage& page) { refuse_if_being_pruned(page); });
  }

  void store_debug_information() { store_debug_files(released_, store_, settled_debug_files_, reporter_); }

  // Stores one package with its signature and its alias keys. If the package was there already and `prune`
  // deletes it meanwhile, it is sent again.
  void store(const Upload& upload, bool is_present) {
    const Listing listing = listing_of(upload.statement.record);
    if (!is_present) send(upload);
    paths_by_digest_[listing.sha256] = listing.path;
    sign(upload);
    if (!was_pruned_during(listing.path, [&] { store_alias_keys(listing, store_, formats_); })) return;
    if (!is_present) throw Error(being_pruned(store_, listing.path));
    store(upload, false);
  }

  // Adds the stored files to the catalog, and then to the indexes and the front page.
  UpdatedOffer list() {
    const time_t now = std::time(nullptr);
    for (const std::string& name : names_) {
      pages_[name] = Catalog(store_).edit(name, [&](CatalogPage& page) {
        refuse_if_being_pruned(page);
        for (const Upload* upload : released_) {
          if (page_name(upload) != name || find_listing(page.files, path_of(upload)) != nullptr) continue;
          Listing& listing = page.files.emplace_back(listing_of(upload->statement));
          listing.published = now;
          listing.batch = batch_;
        }
      });
    }
    keep_settings(destination_, names_);

    IndexWork work{.just_written = pages_};
    for (const Upload* upload : released_)
      work.entries.push_back({path_of(upload), upload->statement.record.archive});
    UpdatedOffer offer = update_offer(std::move(work), channel_);
    for (const Upload* upload : released_) {
      const std::string path = path_of(upload);
      if (listing_for(upload)->yanked) {
        reporter_.warning({.message = path + " was yanked, and stays so"});
      } else if (offer.obstacles.contains(path)) {
        reporter_.warning({.message = fmt::format("{} cannot be installed from this channel: it {}", path,
                                                  offer.obstacles[path])});
      }
    }
    return offer;
  }

  // `prune` may have deleted one of these files while this command ran, even one that is now listed again.
  // Such a file is stored again.
  void mend_after_pruning() {
    std::vector<Listing> listings;
    for (const Upload* upload : released_) listings.push_back(*listing_for(upload));
    const Tombstoned found = find_tombstoned(listings, store_);
    for (const Listing& listing : found.pruned)
      reporter_.warning({.message = listing.path + " was pruned as soon as it was published"});
    for (const Upload* upload : released_)
      if (find_listing(found.restored, path_of(upload)) != nullptr)
        store(*upload, store_.digest_of(path_of(upload)).has_value());
    // `prune` may also have deleted a debug file that we found in the channel, if only an old release named
    // it.
    store_debug_information();
  }

 private:
  const Listing* listing_for(const Upload* upload) const {
    return find_listing(pages_.at(page_name(upload)).files, path_of(upload));
  }

  void refuse_if_being_pruned(const CatalogPage& page) const {
    for (const Upload* upload : released_)
      if (find_listing(page.pruning, path_of(upload)) != nullptr)
        throw Error(being_pruned(store_, path_of(upload)));
  }

  // Runs `copy`, whose source `prune` may delete at any time. Returns true if it failed and the source is
  // gone. Any other failure is thrown.
  bool was_pruned_during(const std::string& source, const std::function<void()>& copy) const {
    try {
      copy();
      return false;
    } catch (const std::exception&) {
      if (store_.digest_of(source)) throw;
      return true;
    }
  }

  // If the channel has the same bytes under another path, such as in another GPU's folder, the store copies
  // them and nothing is uploaded.
  void send(const Upload& upload) const {
    const ArtifactRecord& record = upload.statement.record;
    const std::string path = record.channel_path();
    const std::string& digest = record.archive.sha256;
    const auto same = paths_by_digest_.find(digest);
    bool is_stored = false;
    const auto copy = [&] {
      reporter_.status(fmt::format("copying {} to {}", same->second, path));
      is_stored = store_.copy(path, store_, {same->second, digest, record.archive.size});
    };
    if (same == paths_by_digest_.end() || store_.digest_of(same->second) != digest ||
        was_pruned_during(same->second, copy)) {
      reporter_.status(fmt::format("sending {} ({})", path, format_size(record.archive.size)));
      is_stored = upload.send(store_, path);
    }
    // If the key is taken, that may be by our own request whose reply was lost. So only other bytes are an
    // error.
    if (!is_stored && store_.digest_of(path) != digest) throw Error(taken_path(store_, record));
  }

  // Stores the signed statement. If the file has one already, that one stays, as the file itself does.
  void sign(const Upload& upload) const {
    const ArtifactRecord& record = upload.statement.record;
    const Signer& signer = destination_.signer.value();
    const std::string path = record.channel_path() + bundle_suffix;
    std::string stored;
    store_.update({path, "application/json", [&](const std::optional<std::string>& earlier) {
                     return stored = earlier ? *earlier : signer.sign(to_json_text(upload.statement));
                   }});

    const std::string origin = store_.url(path);
    if (parse_statement(peek_bundle(stored, origin), origin).record.archive.sha256 != record.archive.sha256)
      throw Error(taken_path(store_, record));
    if (!is_signed_by(stored, signer.public_key, origin))
      reporter_.warning({.message = origin + " was signed earlier with another key, and stays so"});
    if (!upload.bundle_copy.empty() &&
        access(fs::absolute(upload.bundle_copy).parent_path().c_str(), W_OK) == 0)
      write_file(upload.bundle_copy, stored);
  }

  const Destination& destination_;
  const ChannelContext& channel_;
  const Store& store_;
  const Formats& formats_;
  Reporter& reporter_;
  std::vector<const Upload*> released_;
  std::vector<std::string> names_;  // Normalized, in the order of `released_`.
  std::string batch_;
  std::set<std::string> settled_debug_files_;
  CatalogPages pages_;
  std::map<std::string, std::string> paths_by_digest_;
};

}  // namespace

std::vector<PublishedPackage> publish(const std::vector<Upload>& uploads, const Destination& destination,
                                      const Formats& formats, const Rules& rules, Reporter& reporter) {
  const PassTimer timer(reporter, "upload");
  // Failures of files that are already live are reported first, so that no other error can keep them from
  // being withdrawn.
  const ChannelContext channel{*destination.store, formats, rules, reporter};
  std::vector<bool> is_live;
  for (const Upload& upload : uploads)
    is_live.push_back(report_late_failures(upload.statement, destination, reporter));
  if (!destination.dry_run && std::ranges::any_of(is_live, std::identity())) update_offer({}, channel);
  check_paths(uploads, formats);
  Publisher publisher(uploads, destination, channel);
  std::vector<PublishedPackage> packages = find_present(uploads, *destination.store, publisher.pages());
  for (size_t index = 0; index < uploads.size(); ++index)
    packages[index].is_live_with_failure = is_live[index];
  check_version_order(uploads, publisher.pages(), reporter);
  if (destination.dry_run) return packages;
  if (publisher.pages().empty()) {
    if (!Catalog(channel.store).names_so_far().empty()) keep_settings(destination);
    return packages;
  }

  publisher.claim_what_is_needed();
  publisher.store_debug_information();
  for (size_t index = 0; index < uploads.size(); ++index) {
    if (!packages[index].judgement.released()) continue;
    publisher.store(uploads[index], packages[index].transfer == Transfer::present);
    if (packages[index].transfer == Transfer::none) packages[index].transfer = Transfer::uploaded;
  }
  const UpdatedOffer offer = publisher.list();
  publisher.mend_after_pruning();
  for (PublishedPackage& package : packages)
    package.is_offered =
        package.judgement.released() && !offer.withdrawals.contains(package.record.channel_path());
  return packages;
}

}  // namespace rockpack
