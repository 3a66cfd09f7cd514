// Decides which files `prune` deletes. The rule (--keep, --older-than) is applied first, and these then stay
// whatever it says:
//
// - the newest release, the one published last, and the newest that installs on each kind of machine;
// - the newest host package that has all of its device packages;
// - what a publisher is about to need, and what its format cannot take out of the indexes;
// - all that a file which stays resolves to, and the other files of its release.
#include <fmt/core.h>

#include <algorithm>

#include "base/interrupt.h"
#include "core/channel/prune.h"
#include "core/channel/resolver.h"
#include "core/channel/statements.h"
#include "core/channel/tombstones.h"
#include "core/sign/bundle.h"

namespace rockpack {
namespace {

using State = PruneEntry::State;

// The files of each release, by FileNode::release, so that the newest release is first.
using Releases = std::map<size_t, std::vector<const FileNode*>>;

bool is_candidate(const PruneEntry& entry) {
  return entry.state == State::listed || entry.state == State::unlisted;
}

bool is_going(const PruneEntry& entry) { return entry.why_kept.empty(); }

class PrunePlanner {
 public:
  PrunePlanner(const PruneRule& rule, const ChannelContext& channel)
      : store_(channel.store),
        rule_(rule),
        formats_(channel.formats),
        reporter_(channel.reporter),
        graph_(read_channel(), channel.formats, channel.rules),
        offered_(graph_, {[this](const Listing& file) { return why_barred(file); }}) {}

  PrunePlan run() {
    for (const std::string& name : graph_.names()) apply_rule(graph_.package(name));
    keep_those_in_use();
    if (std::ranges::any_of(entries_, is_going)) keep_what_is_needed();
    warn_of_missing_plugins();

    // Unfinished uploads are left for a day, in case their publisher is still at work. A shorter --older-than
    // is taken as the user's word that none is.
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

  // The catalog is read before the store's keys are listed. A publisher stores a file before it lists it, so
  // in this order a new file never looks as if it were listed but gone.
  GraphSource read_channel() {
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
    add_unlisted();
    GraphSource source{.listings = [this](const std::string& name) { return listings_of(name); }};
    for (const auto& [name, places] : by_name_) source.names.push_back(name);
    return source;
  }

  // Returns copies of a package's listings, with their needs filled in. The entries' own listings stay as the
  // catalog has them, so that prune() can tell whether anyone has changed them.
  std::vector<Listing> listings_of(const std::string& name) {
    std::vector<Listing> listings;
    for (const size_t place : by_name_.at(name))
      if (entries_[place].state != State::marked) listings.push_back(entries_[place].listing);
    listings = with_needs(std::move(listings), store_, reporter_);
    for (const Listing& listing : listings) {
      entry_at(listing.path).needs = listing.needs.value_or(FileNeeds()).siblings;
      if (!listing.needs) unreadable_.insert(listing.path);
    }
    return listings;
  }

  // Finds the packages that were stored but never listed. A file counts only if the statement beside it names
  // that very path, so that files which someone else put there are left alone.
  void add_unlisted() {
    for (const auto& [path, time] : times_) {
      if (by_path_.contains(path) || !times_.contains(path + bundle_suffix)) continue;
      try {
        if (const Listing listing = listing_of(peek_statement(store_, path)); listing.path == path)
          add(listing, State::unlisted);
      } catch (const Error& error) {
        throw_if_interrupted();
        reporter_.detail(fmt::format("leaving {} alone: {}", path, error.what()));
      }
    }
  }

  std::string why_barred(const Listing& file) {
    return entry_at(file.path).state == State::listed ? why_unsound(file) : "is not there";
  }

  bool can_be_installed(const FileNode& file) {
    const auto [known, is_new] = installable_.try_emplace(&file);
    if (is_new) known->second = offered_.obstacle(file).empty();
    return known->second;
  }

  time_t age_of(const Listing& listing) const {
    const auto stored = times_.find(listing.path);
    return now_ - (listing.published != 0   ? listing.published
                   : stored != times_.end() ? stored->second
                                            : now_);
  }

  std::string why_rule_keeps(const std::vector<const FileNode*>& release, size_t newer) const {
    const auto is_young = [&](const FileNode* each) {
      return age_of(each->listing) < rule_.older_than->count();
    };
    if (newer == 0) return "no newer release can be installed";
    if (rule_.keep && newer < *rule_.keep) return "it is among the newest";
    if (rule_.older_than && std::ranges::any_of(release, is_young)) return "it is not old enough";
    if (!rule_.includes_final && !release.front()->version.is_prerelease()) return kept_as_final;
    return "";
  }

  void apply_rule(const ChannelPackage& package) {
    std::map<std::string, Releases> by_folder;
    for (const FileNode& file : package.files)
      if (is_candidate(entry_at(file.listing.path)))
        by_folder[file.listing.gpu_folder()][file.release].push_back(&file);
    for (const auto& [folder, releases] : by_folder) apply_rule(releases);
    for (const auto& [machine, solution] : offered_.newest_for_each_machine(package)) {
      PruneEntry& entry = entry_at(solution.asked->listing.path);
      entry.is_newest = can_remove(entry.listing);
      if (is_going(entry)) entry.why_kept = "it is the newest for its GPU, format, Python or platform";
    }
    keep_newest_whole_release(package);
  }

  // Keeps the newest host package that has all of its device packages. Each newer release may lack a
  // different one, and then only this release serves `device-all`, or a machine with several kinds of GPU.
  void keep_newest_whole_release(const ChannelPackage& package) {
    std::set<std::pair<std::string, const UserMachine*>> served;
    for (const FileNode& host : package.files) {
      if (host.listing.split_role != SplitRole::host) continue;
      const std::vector<const UserMachine*>& machines = graph_.machines_for(host);
      for (const UserMachine* bare : machines) {
        if (!bare->gpus.empty() || served.contains({host.listing.format, bare})) continue;
        const auto installs_with_its_gpu = [&](const UserMachine* each) {
          return each->python != bare->python || each->platform != bare->platform ||
                 static_cast<bool>(offered_.resolve(host, *each));
        };
        if (!std::ranges::all_of(machines, installs_with_its_gpu)) continue;
        served.emplace(host.listing.format, bare);
        if (PruneEntry& entry = entry_at(host.listing.path); is_going(entry))
          entry.why_kept = "it is the newest that has all of its device packages";
      }
    }
  }

  // Applies the rule to one package in one GPU folder. A release that cannot be installed does not count as a
  // newer one, so broken nightlies cannot push out the last good one.
  void apply_rule(const Releases& releases) {
    std::pair<size_t, size_t> last{0, SIZE_MAX};  // The place of the entry that came last, and its release.
    for (const auto& [number, files] : releases)
      for (const FileNode* file : files)
        if (const size_t place = by_path_.at(file->listing.path);
            entries_[place].state == State::listed && place >= last.first)
          last = {place, number};
    size_t newer = 0;
    for (const auto& [number, files] : releases) {
      std::string why = why_rule_keeps(files, newer);
      if (why.empty() && number == last.second) why = "it was published last";
      for (const FileNode* file : files) entry_at(file->listing.path).why_kept = why;
      if (std::ranges::any_of(files, [&](const FileNode* file) { return can_be_installed(*file); })) ++newer;
    }
  }

  bool can_remove(const Listing& listing) const {
    const Format* format = formats_.find(listing.format);
    return format != nullptr && (format->info().can_remove || !format->info().can_index);
  }

  void keep_those_in_use() {
    // A claim stays open until it expires, or until the file that made it has arrived. From then on, that
    // file's own statement says what it needs.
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

  // The listed files of the same release as `file`, in its format and GPU folder.
  std::vector<const FileNode*> peers_of(const FileNode& file) {
    std::vector<const FileNode*> peers;
    for (const FileNode& each :
         std::ranges::equal_range(file.package->files, file.release, {}, &FileNode::release))
      if (each.listing.format == file.listing.format &&
          each.listing.gpu_folder() == file.listing.gpu_folder() &&
          entry_at(each.listing.path).state == State::listed)
        peers.push_back(&each);
    return peers;
  }

  // The paths that must stay if this entry does: its siblings, its peers, and what it resolves to on each
  // machine and with each extra.
  std::set<std::string> needed_by(const PruneEntry& entry, ChannelResolver& pinned,
                                  ChannelResolver* final_first) {
    const Listing& listing = entry.listing;
    const FileNode* file = graph_.file_at(listing.path);
    if (!is_candidate(entry) || file == nullptr) return {};
    if (can_remove(listing) &&
        (unreadable_.contains(listing.path) || !times_.contains(listing.path + bundle_suffix))) {
      throw Error(
          Diagnostic{.message = fmt::format("cannot tell what {} needs, so nothing is pruned", listing.path),
                     .notes = {"its signature is missing or damaged"},
                     .help = "restore its signature, or delete the file, whose entries `prune` then drops"});
    }
    std::set<std::string> paths(entry.needs.begin(), entry.needs.end());
    // A release stays whole, so that a pin of it goes on working for every Python that it was built for.
    for (const FileNode* peer : peers_of(*file)) paths.insert(peer->listing.path);
    const auto add = [&](const Solution& solution) {
      for (const FileNode* each : solution.files) paths.insert(each->listing.path);
      return static_cast<bool>(solution);
    };
    for (const std::vector<std::string>& extras : graph_.extras_of(*file)) {
      for (const UserMachine* machine : graph_.machines_for(*file)) {
        if (!add(offered_.resolve(*file, *machine, extras))) {
          add(pinned.resolve(*file, *machine, extras));
        } else if (final_first != nullptr) {
          add(final_first->resolve(*file, *machine, extras));
        }
      }
    }
    return paths;
  }

  void keep_what_is_needed() {
    // A release that is withdrawn does not resolve among the offered files. This resolver gives what a user
    // gets who pins it anyway.
    ChannelResolver pinned(graph_,
                           {bar_nothing, [&](const FileNode& file) { return can_be_installed(file); }});
    // Unless they are told otherwise, pip and uv take a pre-release only where no final release will do.
    ChannelResolver final_first(graph_, {[this](const Listing& file) { return why_barred(file); },
                                         [](const FileNode& file) { return !file.version.is_prerelease(); }});
    const bool has_finals = std::ranges::any_of(entries_, [](const PruneEntry& entry) {
      return !public_version(entry.listing.version).is_prerelease();
    });
    std::vector<size_t> pending;
    for (size_t place = 0; place < entries_.size(); ++place)
      if (!is_going(entries_[place])) pending.push_back(place);
    while (!pending.empty()) {
      const size_t place = pending.back();
      pending.pop_back();
      const std::string& dependent = entries_[place].listing.path;
      for (const std::string& path :
           needed_by(entries_[place], pinned, has_finals ? &final_first : nullptr)) {
        if (!by_path_.contains(path)) continue;
        PruneEntry& needed = entry_at(path);
        if (needed.state == State::gone) {
          reporter_.warning({.message = fmt::format("{} needs {}, whose file is gone", dependent, path),
                             .help = "publish its dist again, or yank it"});
        } else if (is_candidate(needed) && is_going(needed)) {
          needed.why_kept =
              dependent + (needed.listing.name == entries_[place].listing.name ? " stays" : " needs it");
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
  std::vector<StoredFile> stored_;
  std::map<std::string, time_t> times_;                 // The modification time of every key in the store.
  std::map<std::string, size_t> by_path_;               // Indexes into `entries_`.
  std::map<std::string, std::vector<size_t>> by_name_;  // Indexes into `entries_` too.
  std::set<std::string> unable_;                        // The formats that cannot remove a file.
  std::set<std::string> unreadable_;                    // The paths of the files whose needs are not known.
  std::unordered_map<const FileNode*, bool> installable_;
  // These must be declared last, since read_channel() fills the members above while `graph_` is constructed.
  ChannelGraph graph_;
  ChannelResolver offered_;
};

}  // namespace

PrunePlan plan_prune(const PruneRule& rule, const ChannelContext& channel) {
  const PassTimer timer(channel.reporter, "choose");
  return PrunePlanner(rule, channel).run();
}

}  // namespace rockpack
