#include <fmt/core.h>

#include <algorithm>

#include "base/interrupt.h"
#include "base/text.h"
#include "core/channel/prune.h"
#include "core/channel/requirement_matches.h"
#include "core/channel/statements.h"
#include "core/channel/tombstones.h"
#include "core/sign/bundle.h"

namespace rockpack {
namespace {

using State = PruneEntry::State;

bool is_candidate(const PruneEntry& entry) {
  return entry.state == State::listed || entry.state == State::unlisted;
}

bool is_going(const PruneEntry& entry) { return entry.why_kept.empty(); }

// What a file's statement says besides its siblings.
struct Wants {
  std::vector<std::string> requirements;
  std::map<std::string, std::string> device_packages;
  ArchiveInfo archive;
  std::string fault;  // Why it cannot be read, if so.
};

class PrunePlanner {
 public:
  PrunePlanner(const Store& store, const PruneRule& rule, const Formats& formats, Reporter& reporter)
      : store_(store), rule_(rule), formats_(formats), reporter_(reporter) {}

  PrunePlan run() {
    read_channel();
    add_unlisted();
    sort_by_release();
    choose();
    // What the statements say can only spare more.
    if (std::ranges::any_of(entries_, is_going)) {
      read_statements();
      choose();
      keep_what_is_needed();
    }
    warn_of_missing_plugins();

    // A shorter age than a publisher may take is the user's word that none is at work.
    const time_t age = std::min<time_t>(
        longest_publish_seconds, rule_.older_than ? rule_.older_than->count() : longest_publish_seconds);
    std::vector<StoredFile> uploads = store_.unfinished_uploads();
    std::erase_if(uploads, [&](const StoredFile& upload) { return now_ - upload.time < age; });
    return {std::move(entries_), std::move(stored_), std::move(uploads)};
  }

 private:
  void add(const Listing& listing, State state) {
    by_path_[listing.path] = entries_.size();
    by_name_[normalize_project_name(listing.name)].push_back(entries_.size());
    entries_.push_back({listing, state});
  }

  PruneEntry& entry_at(const std::string& path) { return entries_[by_path_.at(path)]; }

  // The catalog is read before the keys. A publisher writes them the other way round.
  void read_channel() {
    for (const std::string& name : Catalog(store_).names()) {
      const CatalogPage page = Catalog(store_).page(name);
      for (const Listing& listing : page.files) add(listing, State::listed);
      for (const Listing& listing : page.pruning) add(listing, State::marked);
    }
    stored_ = store_.list();
    for (const StoredFile& file : stored_) times_[file.key] = file.time;
    for (PruneEntry& entry : entries_) {
      const std::string& path = entry.listing.path;
      if (entry.state == State::listed && !times_.contains(path) && !store_.digest_of(path))
        entry.state = State::gone;
    }
  }

  // Only a signature for its very path shows that a file is this channel's own.
  void add_unlisted() {
    for (const auto& [path, time] : times_) {
      if (by_path_.contains(path) || !times_.contains(path + bundle_suffix)) continue;
      try {
        if (const Listing listing = listing_of(peek_statement(store_, path).record); listing.path == path)
          add(listing, State::unlisted);
      } catch (const Error& error) {
        throw_if_interrupted();
        reporter_.detail(fmt::format("leaving {} alone: {}", path, error.what()));
      }
    }
  }

  // A file that came late, to one GPU's folder or as a device package, does not make its release newer.
  void sort_by_release() {
    std::map<std::pair<std::string, std::string>, size_t> ranks;
    const auto rank = [&](size_t place) {
      const Listing& listing = entries_[place].listing;
      return ranks.try_emplace({listing.release_name(), listing.version}, ranks.size()).first->second;
    };
    for (const bool is_split_off : {false, true})
      for (size_t place = 0; place < entries_.size(); ++place)
        if (has_host(entries_[place].listing.split_role) == is_split_off) rank(place);
    for (auto& [name, places] : by_name_) std::ranges::stable_sort(places, {}, rank);
  }

  void choose() {
    for (const auto& [name, places] : by_name_) {
      std::map<std::string, std::vector<Listing>> by_folder;
      for (const size_t place : places)
        if (is_candidate(entries_[place]))
          by_folder[entries_[place].listing.gpu_folder()].push_back(entries_[place].listing);
      for (const auto& [folder, listings] : by_folder) apply_rule(listings);
    }
    keep_those_in_use();
  }

  bool is_usable(const std::string& path) {
    return by_path_.contains(path) && entry_at(path).state == State::listed &&
           entry_at(path).listing.is_sound();
  }

  bool can_be_installed(const Listing& file) {
    return is_usable(file.path) &&
           std::ranges::all_of(entry_at(file.path).needs,
                               [&](const std::string& each) { return is_usable(each); });
  }

  time_t age_of(const Listing& listing) const {
    const auto stored = times_.find(listing.path);
    return now_ - (listing.published != 0   ? listing.published
                   : stored != times_.end() ? stored->second
                                            : now_);
  }

  std::string why_rule_keeps(const std::vector<Listing>& release, size_t newer) const {
    const auto is_young = [&](const Listing& each) { return age_of(each) < rule_.older_than->count(); };
    if (newer == 0) return "no newer release can be installed";
    if (rule_.keep && newer < *rule_.keep) return "it is among the newest";
    if (rule_.older_than && std::ranges::any_of(release, is_young)) return "it is not old enough";
    if (!rule_.includes_final && !public_version(release.front().version).is_prerelease())
      return kept_as_final;
    return "";
  }

  // For one package in one GPU folder. A release that cannot be installed pushes no other out.
  void apply_rule(const std::vector<Listing>& listings) {
    std::optional<size_t> last;
    for (const Listing& each : listings)
      if (entry_at(each.path).state == State::listed)
        last = std::max(last.value_or(0), by_path_.at(each.path));
    const std::vector<std::vector<Listing>> releases = releases_in(listings);
    size_t newer = 0;
    std::set<std::pair<std::string, std::string>> served;
    for (auto release = releases.rbegin(); release != releases.rend(); ++release) {
      std::string why = why_rule_keeps(*release, newer);
      if (why.empty() && last && entries_[*last].listing.version == release->front().version)
        why = "it was published last";
      bool counts = false;
      for (const Listing& file : *release) {
        std::string& why_kept = entry_at(file.path).why_kept = why;
        if (!can_be_installed(file)) continue;
        counts = true;
        bool is_last_of_kind = served.emplace(file.build_kind(), "").second;
        for (const std::string& gpu : file.served_gpus())
          is_last_of_kind |= served.emplace(file.build_kind(), gpu).second;
        if (is_last_of_kind && why.empty()) why_kept = "it is the newest for its GPU, format and Python";
        if (is_last_of_kind && !wants_.empty() && can_remove(file))
          entry_at(file.path).archive = wants_[by_path_.at(file.path)].archive;
      }
      newer += counts ? 1 : 0;
    }
  }

  bool can_remove(const Listing& listing) const {
    const Format* format = formats_.find(listing.format);
    return format != nullptr && (format->info().can_remove || !format->info().can_index);
  }

  void keep_those_in_use() {
    // Once the file that made a claim is known, its statement says what it needs.
    const auto is_open = [&](const auto& claim) {
      return now_ - claim.second < longest_publish_seconds && !by_path_.contains(claim.first) &&
             !times_.contains(tombstone_key(claim.first));
    };
    for (PruneEntry& entry : entries_) {
      if (!is_going(entry)) continue;
      const bool is_arriving =
          entry.state == State::unlisted && age_of(entry.listing) < longest_publish_seconds;
      if (is_arriving ||
          (entry.state == State::listed && std::ranges::any_of(entry.listing.claims, is_open))) {
        entry.why_kept = "a publisher may be at work on it";
      } else if (!can_remove(entry.listing)) {
        entry.why_kept = "its format cannot take it out of the indexes";
        unable_.insert(entry.listing.format);
      }
    }
  }

  void warn_of_missing_plugins() const {
    for (const std::string& format : unable_) {
      reporter_.warning(
          {.message = fmt::format(
               "old {} packages stay, since no plugin here can take them out of the indexes", format),
           .help = "give --plugin one that sets `removes`"});
    }
  }

  void read_statements() {
    wants_.resize(entries_.size());
    over_connections(entries_.size(), [&](size_t place) {
      PruneEntry& entry = entries_[place];
      if (!is_candidate(entry) || !can_remove(entry.listing)) return;
      try {
        Statement statement = peek_statement(store_, entry.listing.path);
        for (const ChannelFile& file : statement.needs) entry.needs.push_back(file.path);
        wants_[place] = {std::move(statement.record.requirements),
                         std::move(statement.record.device_packages), std::move(statement.record.archive)};
      } catch (const Error& error) {
        throw_if_interrupted();
        wants_[place].fault = error.what();
      }
    });
  }

  std::vector<Listing> listed(const std::string& name) const {
    std::vector<Listing> found;
    const auto places = by_name_.find(normalize_project_name(name));
    if (places == by_name_.end()) return found;
    for (const size_t place : places->second)
      if (entries_[place].state == State::listed) found.push_back(entries_[place].listing);
    return found;
  }

  std::vector<std::string> needed_by(const PruneEntry& entry, const Wants& wants) {
    const Listing& listing = entry.listing;
    if (!wants.fault.empty()) {
      throw Error(
          Diagnostic{.message = fmt::format("cannot tell what {} needs, so nothing is pruned", listing.path),
                     .notes = {wants.fault},
                     .help = "restore its signature, or delete the file, whose entries `prune` then drops"});
    }
    std::vector<std::string> paths = entry.needs;
    if (!wants.requirements.empty() &&
        met_.insert(join({join(wants.requirements, "\n"), listing.format, listing.gpu_folder()}, "\n"))
            .second) {
      const ChannelView channel{
          formats_.named(listing.format).info().dependencies,
          [&](const std::string& name) { return listed(name); },
          [&](const Listing& each) { return wants_[by_path_.at(each.path)].requirements; }};
      for (const Listing& match : newest_matches(wants.requirements, listing, channel))
        paths.push_back(match.path);
    }
    for (const auto& [gpu, name] : wants.device_packages) {
      for (const Listing& device : beside(listing, listed(name)))
        if (device.version == listing.version) paths.push_back(device.path);
    }
    return paths;
  }

  void keep_what_is_needed() {
    std::vector<size_t> pending;
    for (size_t place = 0; place < entries_.size(); ++place)
      if (!is_going(entries_[place])) pending.push_back(place);
    while (!pending.empty()) {
      const size_t place = pending.back();
      pending.pop_back();
      const std::string& dependent = entries_[place].listing.path;
      for (const std::string& path : needed_by(entries_[place], wants_[place])) {
        if (!by_path_.contains(path)) continue;
        PruneEntry& needed = entry_at(path);
        if (needed.state == State::gone) {
          reporter_.warning({.message = fmt::format("{} needs {}, whose file is gone", dependent, path),
                             .help = "publish its dist again, or yank it"});
        } else if (is_candidate(needed) && is_going(needed)) {
          needed.why_kept = dependent + " needs it";
          pending.push_back(by_path_.at(path));
        }
      }
    }
  }

  const Store& store_;
  const PruneRule& rule_;
  const Formats& formats_;
  Reporter& reporter_;
  time_t now_ = std::time(nullptr);
  std::vector<PruneEntry> entries_;
  std::vector<Wants> wants_;  // Of each entry, once they are read.
  std::vector<StoredFile> stored_;
  std::map<std::string, time_t> times_;                 // Of every key.
  std::map<std::string, size_t> by_path_;               // Places in `entries_`.
  std::map<std::string, std::vector<size_t>> by_name_;  // Likewise, by release.
  std::set<std::string> met_;                           // The requirements that were looked up.
  std::set<std::string> unable_;                        // The formats that cannot remove a file.
};

}  // namespace

PrunePlan plan_prune(const Store& store, const PruneRule& rule, const Formats& formats, Reporter& reporter) {
  const PassTimer timer(reporter, "choose");
  return PrunePlanner(store, rule, formats, reporter).run();
}

}  // namespace rockpack
