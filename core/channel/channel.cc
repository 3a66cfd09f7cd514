#include "core/channel/channel.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/channel/failure_reports.h"
#include "core/channel/indexes.h"
#include "core/channel/requirement_matches.h"
#include "core/channel/statements.h"
#include "core/channel/tombstones.h"
#include "core/sign/bundle.h"

namespace rockpack {
namespace {

std::string page_name(const Upload* upload) { return normalize_project_name(upload->statement.record.name); }

std::string path_of(const Upload* upload) { return upload->statement.record.channel_path(); }

class Publisher {
 public:
  Publisher(const std::vector<Upload>& uploads, const Destination& destination, const Formats& formats,
            Reporter& reporter)
      : destination_(destination), store_(*destination.store), formats_(formats), reporter_(reporter) {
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

  // A file that the channel has may be old enough to prune, while nothing that is listed needs it yet.
  void claim_needed_files() const {
    const time_t now = std::time(nullptr);
    CatalogPages pages = pages_;
    std::map<std::string, std::map<std::string, time_t>> claims;
    for (const Upload* upload : released_) {
      if (listing_for(upload) != nullptr) continue;
      for (const ChannelFile& needed : upload->statement.needs) claims[needed.path][path_of(upload)] = now;
      for (const Listing& match : old_matches(upload, pages)) claims[match.path][path_of(upload)] = now;
    }
    for (const auto& [name, seen] : pages) {
      const auto is_claimed = [&](const Listing& listing) { return claims.contains(listing.path); };
      if (std::ranges::none_of(seen.files, is_claimed) && std::ranges::none_of(seen.pruning, is_claimed))
        continue;
      Catalog(store_).edit(name, [&](CatalogPage& page) {
        if (const auto going = std::ranges::find_if(page.pruning, is_claimed); going != page.pruning.end())
          throw Error(being_pruned(store_, going->path));
        refuse_if_being_pruned(page);
        for (Listing& listing : page.files) {
          if (!is_claimed(listing)) continue;
          std::erase_if(listing.claims,
                        [&](const auto& each) { return each.second < now - longest_publish_seconds; });
          for (const auto& [path, time] : claims[listing.path]) listing.claims[path] = time;
        }
      });
    }
  }

  void store(const Upload& upload, bool is_present) {
    const Listing listing = listing_of(upload.statement.record);
    if (!is_present) send(upload);
    paths_by_digest_[listing.sha256] = listing.path;
    sign(upload);
    if (!was_pruned_during(listing.path, [&] { store_twins(listing, store_, formats_); })) return;
    if (!is_present) throw Error(being_pruned(store_, listing.path));
    store(upload, false);
  }

  void list() {
    const time_t now = std::time(nullptr);
    for (const std::string& name : names_) {
      pages_[name] = Catalog(store_).edit(name, [&](CatalogPage& page) {
        refuse_if_being_pruned(page);
        for (const Upload* upload : released_) {
          if (page_name(upload) != name || find_listing(page.files, path_of(upload)) != nullptr) continue;
          page.files.emplace_back(listing_of(upload->statement.record, upload->statement.judgement))
              .published = now;
        }
      });
    }
    Catalog(store_).note_additions(pages_, destination_.policy.channel.public_url);

    IndexChanges changes;
    for (const Upload* upload : released_) {
      const Listing& listing = *listing_for(upload);
      if (listing.yanked) {
        reporter_.warning({.message = listing.path + " was yanked, and stays so"});
      } else {
        changes.add(listing, upload->statement.record.archive,
                    listing.published != 0 ? listing.published : now);
      }
    }
    // pixi gives up if it is refused the sharded index. But micromamba keeps one for a day, so a channel that
    // can do without gets none.
    const auto is_conda = [&](const Upload* each) { return dependencies_of(each) == DependencyKind::conda; };
    changes.apply(store_, formats_,
                  destination_.policy.channel.conda_shards && std::ranges::any_of(released_, is_conda) &&
                      store_.hides_missing_keys());
  }

  // `prune` may have taken one of these files meanwhile, even one that is now listed again.
  void mend_after_pruning() {
    std::vector<Listing> listings;
    for (const Upload* upload : released_) listings.push_back(*listing_for(upload));
    const Tombstoned found = unindex_pruned(listings, store_, formats_);
    for (const Listing& listing : found.pruned)
      reporter_.warning({.message = listing.path + " was pruned as soon as it was published"});
    for (const Upload* upload : released_)
      if (find_listing(found.restored, path_of(upload)) != nullptr)
        store(*upload, store_.digest_of(path_of(upload)).has_value());
  }

 private:
  const Listing* listing_for(const Upload* upload) const {
    return find_listing(pages_.at(page_name(upload)).files, path_of(upload));
  }

  DependencyKind dependencies_of(const Upload* upload) const {
    return formats_.named(upload->statement.record.format).info().dependencies;
  }

  // What meets its limits on packages that are published apart from it. The newest release stays anyway. Adds
  // the pages that it reads.
  std::vector<Listing> old_matches(const Upload* upload, CatalogPages& pages) const {
    const auto listings = [&](const std::string& name) {
      if (!pages.contains(name)) pages[name] = Catalog(store_).page(name);
      std::vector<Listing> all = pages[name].pruning;
      append(all, pages[name].files);
      return all;
    };
    const ArtifactRecord& record = upload->statement.record;
    std::vector<std::string> limits = record.requirements;
    std::erase_if(limits, [&](const std::string& text) {
      try {
        const Requirement requirement = parse_requirement(text, dependencies_of(upload));
        return requirement.specifiers.empty() || pages_.contains(normalize_project_name(requirement.name));
      } catch (const Error&) {
        return true;  // A plugin's own spelling is no reason to refuse its package.
      }
    });
    std::vector<Listing> matches =
        newest_matches(limits, listing_of(record), {dependencies_of(upload), listings});
    std::erase_if(matches, [&](const Listing& match) {
      return releases_in(listings(normalize_project_name(match.name))).back().front().version ==
             match.version;
    });
    return matches;
  }

  void refuse_if_being_pruned(const CatalogPage& page) const {
    for (const Upload* upload : released_)
      if (find_listing(page.pruning, path_of(upload)) != nullptr)
        throw Error(being_pruned(store_, path_of(upload)));
  }

  // Runs `copy`, whose source may go at any time.
  bool was_pruned_during(const std::string& source, const std::function<void()>& copy) const {
    try {
      copy();
      return false;
    } catch (const std::exception&) {
      if (store_.digest_of(source)) throw;
      return true;
    }
  }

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
    // If the key is taken, it may be by our own request whose reply was lost.
    if (!is_stored && store_.digest_of(path) != digest) throw Error(taken_path(store_, record));
  }

  // The first signature stays, like the file that it is for.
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
  const Store& store_;
  const Formats& formats_;
  Reporter& reporter_;
  std::vector<const Upload*> released_;
  std::vector<std::string> names_;  // Normalized, in the order of `released_`.
  CatalogPages pages_;
  std::map<std::string, std::string> paths_by_digest_;
};

}  // namespace

std::vector<PublishedPackage> publish(const std::vector<Upload>& uploads, const Destination& destination,
                                      const Formats& formats, const Rules& rules, Reporter& reporter) {
  const PassTimer timer(reporter, "upload");
  // This comes first, so that no other mistake keeps the news from the channel.
  std::vector<bool> is_live;
  std::set<std::string> failed;
  for (const Upload& upload : uploads) {
    is_live.push_back(report_late_failures(upload.statement, destination, reporter));
    if (is_live.back() && !destination.dry_run) failed.insert(page_name(&upload));
  }
  if (!failed.empty()) stop_offering(failed, *destination.store, formats, rules);
  check_paths(uploads, formats);
  Publisher publisher(uploads, destination, formats, reporter);
  std::vector<PublishedPackage> packages = find_present(uploads, *destination.store, publisher.pages());
  for (size_t index = 0; index < uploads.size(); ++index)
    packages[index].is_live_with_failure = is_live[index];
  if (destination.dry_run || publisher.pages().empty()) return packages;

  publisher.claim_needed_files();
  for (size_t index = 0; index < uploads.size(); ++index) {
    if (!packages[index].judgement.released()) continue;
    publisher.store(uploads[index], packages[index].transfer == Transfer::present);
    if (packages[index].transfer == Transfer::none) packages[index].transfer = Transfer::uploaded;
  }
  publisher.list();
  publisher.mend_after_pruning();
  update_front_page(*destination.store, formats, rules);
  return packages;
}

void yank(const Store& store, const std::vector<Listing>& listings, const std::string& reason,
          const Formats& formats, const Rules& rules) {
  IndexChanges changes;
  std::set<std::string> names;
  for (const Listing& listing : listings) {
    formats.named(listing.format);  // Throws before the first write if its plugin is missing.
    changes.yank(peek_statement(store, listing.path).record, listing, reason);
    names.insert(normalize_project_name(listing.name));
  }
  for (const std::string& name : names) {
    Catalog(store).edit(name, [&](CatalogPage& page) {
      for (Listing& listing : page.files)
        if (find_listing(listings, listing.path) != nullptr) listing.yanked = reason;
    });
  }
  // The indexes of a folder's twin name the file too, and rockpack 0.1 made no twins.
  for (const Listing& listing : listings)
    if (!listing.gpu_folder().empty() && store.digest_of(listing.path)) store_twins(listing, store, formats);
  changes.apply(store, formats);
  for (Listing listing : unindex_pruned(listings, store, formats).pruned) {
    listing.yanked = reason;
    write_tombstone(store, listing);
  }
  stop_offering(names, store, formats, rules);
}

}  // namespace rockpack
