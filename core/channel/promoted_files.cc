#include "core/channel/promoted_files.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/graph_walk.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/channel/statements.h"

namespace rockpack {
namespace {

// The file's siblings that the catalog lists. A missing one is left for the gate to report.
std::vector<const FileNode*> siblings_of(const FileNode& file, ChannelGraph& graph) {
  std::vector<const FileNode*> siblings;
  for (const Demand* demand : graph.demands_of(file))
    if (demand->is_for_one_file && demand->first != demand->last)
      siblings.push_back(&demand->package->files[demand->first]);
  return siblings;
}

// The files that the user named, except those that are yanked or need a yanked sibling. Throws if that leaves
// none.
std::vector<const FileNode*> find_named(const Promotion& promotion, ChannelGraph& source,
                                        Reporter& reporter) {
  std::vector<const FileNode*> named;
  std::vector<Diagnostic> left;
  for (const Listing& listing : find_release(*promotion.source, promotion.release)) {
    const FileNode* file = source.file_at(listing.path);
    if (file == nullptr || listing.yanked) continue;
    const std::vector<const FileNode*> siblings = siblings_of(*file, source);
    const auto yanked =
        std::ranges::find_if(siblings, [](const FileNode* each) { return each->listing.yanked.has_value(); });
    if (yanked == siblings.end()) {
      named.push_back(file);
    } else {
      left.push_back(
          {.message = fmt::format("{} needs {}, which was yanked", listing.path, (*yanked)->listing.path),
           .help = "name another version, as NAME==VERSION"});
    }
  }
  if (named.empty() && !left.empty()) throw Error(left, ExitCode::failed);
  if (named.empty())
    throw Error(fmt::format("{} was yanked from {}", to_string(promotion.release.version),
                            promotion.source->url("")));
  for (const Diagnostic& each : left) reporter.warning({.message = each.message + ", and so stays behind"});
  return named;
}

// A package that only an extra needs is not taken along. An installer would then look for that name in other
// indexes, so the user is warned.
void warn_of_extras(const std::vector<const FileNode*>& named, ChannelGraph& both,
                    const std::function<bool(const Listing&)>& will_be_there, Reporter& reporter) {
  ChannelResolver resolver(
      both, {.is_preferred = [&](const FileNode& file) { return will_be_there(file.listing); }});
  std::map<std::string, std::vector<std::string>> lacking;
  for (const FileNode* each : named) {
    const FileNode& file = *both.file_at(each->listing.path);
    for (const std::vector<std::string>& extras : both.extras_of(file)) {
      if (extras.empty()) continue;
      for (const UserMachine* machine : both.machines_for(file))
        for (const FileNode* needed : resolver.resolve(file, *machine, extras).files)
          if (!will_be_there(needed->listing))
            add_once(lacking[fmt::format("{}[{}]", file.package->name, extras.front())],
                     needed->listing.release_name() + "==" + needed->listing.version);
    }
  }
  for (const auto& [extra, releases] : lacking) {
    reporter.warning({.message = fmt::format("{} needs what stays behind: {}", extra, join(releases, ", ")),
                      .help = "to offer that extra in the new channel, promote those too"});
  }
}

}  // namespace

PromotedFiles::PromotedFiles(const Promotion& promotion, const ChannelContext& destination)
    : promotion_(promotion), destination_(destination) {
  names_[promotion.source.get()] = Catalog(*promotion.source).names();
  names_[&destination.store] = Catalog(destination.store).names_so_far();
}

const std::vector<Listing>& PromotedFiles::listings_in(const Store& store, const std::string& name) {
  const auto [known, is_new] = listings_.try_emplace({&store, name});
  if (is_new && std::ranges::count(names_.at(&store), name) != 0)
    known->second = with_needs(Catalog(store).listings(name), store, destination_.reporter);
  return known->second;
}

GraphSource PromotedFiles::both_channels(std::vector<Listing> arriving) {
  GraphSource source{.listings = [this, arriving = std::move(arriving)](const std::string& name) {
    std::vector<Listing> all = listings_in(destination_.store, name);
    std::set<std::string> paths;
    for (const Listing& listing : all) paths.insert(listing.path);
    in_destination_.insert(paths.begin(), paths.end());
    for (const std::vector<Listing>* more : {&arriving, &listings_in(*promotion_.source, name)})
      for (const Listing& listing : *more)
        if (normalize_project_name(listing.name) == name && paths.insert(listing.path).second)
          all.push_back(listing);
    return all;
  }};
  for (const auto& [store, names] : names_) append(source.names, names);
  return source;
}

std::vector<PromotedFile> PromotedFiles::read() {
  const Store& store = *promotion_.source;
  ChannelGraph source({names_.at(&store), [&](const std::string& name) { return listings_in(store, name); }},
                      destination_.formats, destination_.rules);
  const auto siblings = [&](const FileNode* file) { return siblings_of(*file, source); };
  const std::vector<const FileNode*> named = find_named(promotion_, source, destination_.reporter);
  std::set<std::string> own;
  for (const FileNode* file : dependencies_first(named, siblings)) own.insert(file->listing.path);

  ChannelGraph both(both_channels({}), destination_.formats, destination_.rules);
  const auto is_there = [&](const Listing& file) {
    return is_in_destination(file) || own.contains(file.path);
  };
  // `there` may use only the destination's files and the release's own. Where that fails, `anywhere` may use
  // the source's too, and the files that it takes from there are the ones to take along.
  ChannelResolver there(
      both, {[&](const Listing& file) { return is_there(file) ? why_unsound(file) : "is not there"; }});
  ChannelResolver anywhere(both,
                           {.is_preferred = [&](const FileNode& file) { return is_there(file.listing); }});
  std::vector<const FileNode*> wanted;
  for (const FileNode* each : named) {
    const FileNode& file = *both.file_at(each->listing.path);
    for (const UserMachine* machine : both.machines_for(file)) {
      if (there.resolve(file, *machine)) continue;
      for (const FileNode* needed : anywhere.resolve(file, *machine).files)
        if (!is_there(needed->listing)) add_once(wanted, source.file_at(needed->listing.path));
    }
  }
  append(wanted, named);
  wanted = dependencies_first(wanted, siblings);

  std::set<std::string> arriving;
  for (const FileNode* file : wanted) arriving.insert(file->listing.path);
  warn_of_extras(
      named, both, [&](const Listing& file) { return is_there(file) || arriving.contains(file.path); },
      destination_.reporter);

  std::vector<PromotedFile> files;
  for (const FileNode* file : wanted) {
    // A file that has a sibling in the release counts as part of the release. It pins that sibling, so it
    // cannot stay as it is if the sibling gets a new version.
    const auto is_own = [&](const FileNode* each) { return own.contains(each->listing.path); };
    files.push_back({read_signed_statement(store, file->listing, promotion_.trusted),
                     is_own(file) || std::ranges::any_of(siblings(file), is_own)});
    if (!is_own(file))
      destination_.reporter.status(
          fmt::format("taking along {}, which the release needs", file->listing.path));
  }
  return files;
}

PromotedFiles::Outcome PromotedFiles::review(const std::vector<Statement>& judged,
                                             const std::vector<PromotedFile>& files) {
  std::vector<Listing> arriving;
  std::map<std::string, bool> is_released;
  for (const Statement& statement : judged) {
    arriving.push_back(listing_of(statement));
    is_released[arriving.back().path] = statement.judgement.released();
  }
  ChannelGraph graph(both_channels(arriving), destination_.formats, destination_.rules);
  ChannelResolver resolver(graph, {[&](const Listing& file) -> std::string {
                             if (is_in_destination(file)) return why_unsound(file);
                             if (!is_released.contains(file.path))
                               return file.is_sound() ? "is not in the channel" : why_unsound(file);
                             return is_released.at(file.path) ? "" : "is held back";
                           }});
  Outcome outcome;
  std::set<std::string> needed;
  for (size_t index = 0; index < judged.size(); ++index) {
    const FileNode& file = *graph.file_at(arriving[index].path);
    if (!judged[index].judgement.released()) continue;
    if (const std::string why = is_in_destination(file.listing) ? "" : resolver.obstacle(file); !why.empty())
      outcome.obstacles[index] = "it " + why;
    if (!files[index].is_of_release) continue;
    for (const UserMachine* machine : graph.machines_for(file))
      for (const FileNode* each : resolver.resolve(file, *machine).files) needed.insert(each->listing.path);
  }
  for (size_t index = 0; index < judged.size(); ++index)
    if (!files[index].is_of_release && judged[index].judgement.released() &&
        !needed.contains(arriving[index].path))
      outcome.unneeded.insert(index);
  return outcome;
}

}  // namespace rockpack
