#include "core/channel/channel_graph.h"

#include <algorithm>

#include "base/graph_walk.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/splitting.h"
#include "formats/conda_spec.h"

namespace rockpack {
namespace {

// Among the wheels of one release, installers take the one with the most specific tags.
auto specificity(const Listing& file) {
  return std::tuple(!file.platform.architecture.empty(), file.python.kind == PythonAbi::Kind::exact,
                    file.python.minor, file.platform.libc_version);
}

std::string build_string_of(const Listing& file) {
  const std::string stem = fs::path(file.path).stem();
  return stem.substr(stem.rfind('-') + 1);
}

// Narrows the demand's range by binary search. Files are sorted by public version, so bounds on the version
// leave one stretch of them. Without this, a channel in which each night's packages pin that night's would
// take quadratic time to read.
void narrow(Demand& demand, const std::vector<Specifier>& limit) {
  const std::vector<FileNode>& files = demand.package->files;
  for (const auto& [comparison, text] : limit) {
    if (comparison == "!=" || !try_parse_version(text)) continue;
    const Version bound = public_version(text);
    const auto count_while = [&](const auto& holds) -> size_t {
      return std::ranges::partition_point(
                 files, [&](const FileNode& file) { return holds(public_version(file.listing.version)); }) -
             files.begin();
    };
    if (!comparison.starts_with('>') && comparison != "~=")
      demand.first = std::max(demand.first, count_while([&](const Version& each) { return each > bound; }));
    if (!comparison.starts_with('<'))
      demand.last = std::min(demand.last, count_while([&](const Version& each) { return each >= bound; }));
  }
  demand.last = std::max(demand.first, demand.last);
}

}  // namespace

bool Demand::accepts(const FileNode& file) const {
  if (file.place < first || file.place >= last) return false;
  if (is_for_one_file) return true;
  answers.resize(last - first);
  std::optional<bool>& answer = answers[file.place - first];
  if (!answer) {
    answer = file.listing.format == format &&
             (build.empty() || matches_glob(build, build_string_of(file.listing))) &&
             std::ranges::any_of(limits, [&](const auto& limit) { return satisfies(file.version, limit); });
  }
  return *answer;
}

ChannelGraph::ChannelGraph(GraphSource source, const Formats& formats, const Rules& rules)
    : source_(std::move(source)),
      formats_(formats),
      rules_(rules),
      names_(source_.names.begin(), source_.names.end()) {}

DependencyKind ChannelGraph::dependencies_of(const std::string& format) const {
  const Format* found = formats_.find(format);
  return found != nullptr ? found->info().dependencies : DependencyKind::unstated;
}

const ChannelPackage& ChannelGraph::package(const std::string& name) {
  const auto [known, is_new] = packages_.try_emplace(normalize_project_name(name));
  ChannelPackage& package = known->second;
  if (!is_new) return package;
  package.name = known->first;
  if (!names_.contains(package.name)) return package;

  std::vector<Listing> listings = source_.listings(package.name);
  // A device package that was published late does not make its release newer. So the host package's listings
  // go in front to set the order of the releases, and are dropped again below.
  if (const std::string host = listings.empty() ? "" : listings.front().release_name();
      host != package.name && names_.contains(host)) {
    if (!hosts_.contains(host)) hosts_[host] = source_.listings(host);
    listings.insert(listings.begin(), hosts_[host].begin(), hosts_[host].end());
  }
  std::vector<std::vector<Listing>> releases = releases_in(listings);
  size_t newer = 0;
  for (auto release = releases.rbegin(); release != releases.rend(); ++release) {
    std::erase_if(*release,
                  [&](const Listing& each) { return normalize_project_name(each.name) != package.name; });
    std::ranges::reverse(*release);
    std::ranges::stable_sort(*release, std::greater(), specificity);
    for (Listing& listing : *release) {
      FileNode file{
          .version = try_parse_version(listing.version).value_or(Version()),
          .package = &package,
          .place = package.files.size(),
          .release = newer,
          .kind = kinds_.emplace(package.name + "\n" + suitability_of(listing), kinds_.size()).first->second,
          .was_listed_without_needs = !listing.needs};
      file.listing = std::move(listing);
      package.files.push_back(std::move(file));
    }
    newer += release->empty() ? 0 : 1;
  }
  for (const FileNode& file : package.files) by_path_[file.listing.path] = &file;
  return package;
}

// A path does not say which package it belongs to. A file's name usually begins with its package's, so the
// packages with such names are read first, and the rest only if that fails.
const FileNode* ChannelGraph::file_at(const std::string& path) {
  if (const auto found = by_path_.find(path); found != by_path_.end()) return found->second;
  const std::string file_name = normalize_project_name(fs::path(path).filename().string());
  for (const bool reads_all : {false, true}) {
    for (const std::string& name : names_) {
      if (!reads_all && !file_name.starts_with(name)) continue;
      package(name);
      if (const auto found = by_path_.find(path); found != by_path_.end()) return found->second;
    }
  }
  return nullptr;
}

const FileNode* ChannelGraph::device_package(const FileNode& host, const std::string& processor) {
  const std::string name = device_package_name(host.package->name, processor);
  const Demand& same_version = parse(name + "==" + host.listing.version, host.listing.format);
  for (size_t place = same_version.first; place < same_version.last; ++place) {
    const FileNode& device = same_version.package->files[place];
    if (device.listing.format == host.listing.format && device.version == host.version &&
        std::ranges::count(demands_of(device), &demand_for(host)) != 0)
      return &device;
  }
  return nullptr;
}

const std::vector<const Demand*>& ChannelGraph::demands_of(const FileNode& file) {
  if (file.demands) return *file.demands;
  FileNode& own = file.package->files[file.place];
  if (!own.listing.needs)
    own.listing.needs = source_.read_needs ? source_.read_needs(own.listing) : FileNeeds();
  std::vector<const Demand*> demands;
  for (const std::string& text : own.listing.needs->requirements)
    if (!is_virtual_package(text)) demands.push_back(&parse(text, own.listing.format));
  for (const std::string& path : own.listing.needs->siblings) demands.push_back(&sibling_at(path));
  return own.demands.emplace(std::move(demands));
}

std::vector<std::vector<std::string>> ChannelGraph::extras_of(const FileNode& file) {
  // The resolver chooses a host package's device packages by the machine's GPU, so the extras that name them
  // add nothing.
  const std::string devices = device_package_name(file.package->name, "");
  std::vector<std::vector<std::string>> ways{{}};
  for (const Demand* demand : demands_of(file)) {
    const std::string& marker = demand->requirement.marker;
    if (demand->package == nullptr || marker.find("extra") == std::string::npos ||
        (file.listing.split_role == SplitRole::host && demand->package->name.starts_with(devices)))
      continue;
    for (const std::string& value : values_in_marker(marker)) add_once(ways, {value});
  }
  return ways;
}

Demand ChannelGraph::demand_for(Requirement requirement, const std::string& format) {
  Demand demand{.text = to_string(requirement), .format = format, .limits = {requirement.specifiers}};
  demand.is_pin = std::ranges::any_of(requirement.specifiers, [](const Specifier& each) {
    return each.comparison.starts_with("==") && !each.version.ends_with('*');
  });
  const ChannelPackage& named = package(requirement.name);
  const auto is_in_format = [&](const FileNode& file) { return file.listing.format == format; };
  if (requirement.url.empty() && std::ranges::any_of(named.files, is_in_format)) {
    demand.package = &named;
    demand.last = named.files.size();
    narrow(demand, requirement.specifiers);
  }
  demand.requirement = std::move(requirement);
  return demand;
}

const Demand& ChannelGraph::demand_for(const FileNode& file) {
  const auto [known, is_new] = single_files_.try_emplace(file.listing.path);
  if (is_new) {
    known->second = {.text = file.listing.path,
                     .package = file.package,
                     .first = file.place,
                     .last = file.place + 1,
                     .is_pin = true,
                     .is_for_one_file = true};
  }
  return known->second;
}

// A sibling that is not listed gives a demand that no file meets. Unlike a requirement, it cannot be left to
// other indexes.
const Demand& ChannelGraph::sibling_at(const std::string& path) {
  if (const FileNode* file = file_at(path)) return demand_for(*file);
  return single_files_
      .try_emplace(path, Demand{.text = path, .package = &package(""), .is_for_one_file = true})
      .first->second;
}

const Demand& ChannelGraph::parse(const std::string& text, const std::string& format) {
  const std::string key = format + " " + text;
  if (const auto known = requirements_.find(key); known != requirements_.end()) return known->second;
  const DependencyKind kind = dependencies_of(format);
  Requirement requirement;
  try {
    requirement = parse_requirement(text, kind);
  } catch (const Error&) {
    // A requirement that cannot be parsed is left to other indexes, rather than barring the package that has
    // it.
    return requirements_[key] = {.text = text};
  }
  Demand demand = demand_for(requirement, format);
  demand.text = text;
  if (kind == DependencyKind::conda) demand.build = conda_spec_build(text);
  // parse_conda_spec leaves a limit such as "1.2|1.4" as it is.
  if (requirement.specifiers.size() == 1 &&
      requirement.specifiers[0].version.find('|') != std::string::npos) {
    demand.limits.clear();
    for (const std::string& limit : split(requirement.specifiers[0].version, "|"))
      demand.limits.push_back(parse_conda_spec(requirement.name + " " + limit).specifiers);
  }
  return requirements_[key] = std::move(demand);
}

const ChannelGraph::Traits& ChannelGraph::traits_of(const ChannelPackage& package) {
  const auto [known, is_new] = traits_.try_emplace(&package);
  Traits& traits = known->second;
  if (!is_new) return traits;
  std::set<size_t> kinds;
  std::set<const ChannelPackage*> needed{nullptr};
  for (const FileNode& file : package.files) {
    for (const Demand* demand : demands_of(file)) {
      if (!demand->requirement.marker.empty()) traits.markers.insert(demand->requirement.marker);
      if (needed.insert(demand->package).second) traits.needed.push_back(demand->package);
    }
    if (kinds.insert(file.kind).second) traits.kinds.push_back(&file.listing);
  }
  return traits;
}

const std::vector<const UserMachine*>& ChannelGraph::machines_of(const ChannelPackage& package) {
  const auto [known, is_new] = machines_by_package_.try_emplace(&package);
  if (!is_new) return known->second;
  Traits all = traits_of(package);
  const auto needed_by = [&](const ChannelPackage* each) { return traits_of(*each).needed; };
  for (const ChannelPackage* each : reachable_from(&package, needed_by)) {
    append(all.kinds, traits_of(*each).kinds);
    all.markers.insert(traits_of(*each).markers.begin(), traits_of(*each).markers.end());
  }
  // Equal machines are one object for all packages. A resolver caches its results by the machine's address,
  // so what it has worked out for one package then serves them all.
  for (const UserMachine& machine : distinct_machines(all.kinds, all.markers, rules_)) {
    const std::string key =
        join({machine.gpus.empty() ? "" : machine.gpus.front().name, machine.platform.text,
              machine.python ? machine.python->implementation + to_string(*machine.python) : ""},
             "\n");
    known->second.push_back(&machines_.try_emplace(key, machine).first->second);
  }
  return known->second;
}

const std::vector<const UserMachine*>& ChannelGraph::machines_for(const FileNode& file) {
  const auto [known, is_new] = machines_by_kind_.try_emplace(file.kind);
  if (!is_new) return known->second;
  for (const UserMachine* machine : machines_of(*file.package)) {
    if (why_unsuitable(file.listing, *machine, rules_).empty() &&
        (!has_host(file.listing.split_role) || is_for_gpus_of(file.listing, *machine, rules_)))
      known->second.push_back(machine);
  }
  return known->second;
}

}  // namespace rockpack
