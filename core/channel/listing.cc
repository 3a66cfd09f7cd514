#include "core/channel/listing.h"

#include <algorithm>

#include "base/text.h"
#include "core/dist/required_runs.h"
#include "core/model/variant.h"

namespace rockpack {
namespace {

Version version_of(const std::string& text) { return try_parse_version(text).value_or(Version()); }

std::vector<Listing> previous_release(const std::vector<Listing>& listings, const std::string& version) {
  std::vector<Listing> previous;
  for (std::vector<Listing>& release : releases_in(listings)) {
    const std::string& own = release.front().version;
    if (version_of(own) == version_of(version) || public_version(own) > public_version(version)) break;
    std::erase_if(release, [](const Listing& listing) { return listing.yanked.has_value(); });
    if (!release.empty()) previous = std::move(release);
  }
  return previous;
}

}  // namespace

std::string ListedFile::gpu_folder() const {
  const std::string first = path.substr(0, path.find('/'));
  return std::ranges::count(gpus, first, gpu_folder_for) == 0 ? "" : first;
}

std::string ListedFile::channel_file() const {
  return gpu_folder().empty() ? path : path.substr(path.find('/') + 1);
}

std::string ListedFile::build_kind() const { return join({format, python.text, platform.architecture}, " "); }

Platform Listing::full_platform() const {
  return needs && !needs->glibc.empty() ? parse_platform(platform.text, needs->glibc) : platform;
}

Listing listing_of(const ArtifactRecord& record) {
  Listing listing{{.path = record.channel_path(),
                   .sha256 = record.archive.sha256,
                   .size = record.archive.size,
                   .name = record.name,
                   .version = record.source_version.empty() ? record.version : record.source_version,
                   .format = record.format,
                   .platform = record.platform,
                   .python = record.python,
                   .device_targets = record.facts.targets,
                   .split_role = record.split_role,
                   .host = record.host}};
  // A package that needs no GPU run is listed for no particular GPU. The exception is a build of --each-gpu,
  // which leads to the siblings for its GPU even if it has no device code of its own.
  if (needs_gpu_runs(record) || !record.gpu_folder.empty()) listing.gpus = record.gpus;
  listing.has_debug_files = !record.debug_files.empty();
  for (const MachineNeed& need : record.facts.machine_needs) listing.machine_needs.push_back(to_string(need));
  return listing;
}

Listing listing_of(const Statement& statement) {
  const ArtifactRecord& record = statement.record;
  Listing listing = listing_of(record);
  for (const GpuVerdict& each : statement.judgement.verdicts) listing.verdicts[each.gpu] = each.verdict;
  FileNeeds& needs = listing.needs.emplace();
  needs.requirements = record.requirements;
  for (const ChannelFile& file : statement.needs) needs.siblings.push_back(file.path);
  if (record.platform.kind != Platform::Kind::manylinux) needs.glibc = record.platform.glibc();
  // A wheel's index record is one line of heading and then its METADATA. No other part of a statement has its
  // Requires-Python.
  if (const std::string& text = record.archive.index_record; record.channel_file.ends_with(".whl"))
    needs.python_limit = MailHeaders(text.substr(text.find('\n') + 1)).first("Requires-Python").value_or("");
  needs.suits_any_gpu =
      record.role != Role::application && record.facts.targets.empty() && record.gpu_folder.empty();
  return listing;
}

Version public_version(const std::string& version) {
  Version parsed = version_of(version);
  parsed.local.clear();
  return parsed;
}

std::vector<std::vector<Listing>> releases_in(const std::vector<Listing>& listings) {
  std::map<Version, size_t> first_seen;
  std::map<std::pair<Version, size_t>, std::vector<Listing>> by_age;
  for (const Listing& listing : listings) {
    const size_t place = first_seen.emplace(version_of(listing.version), first_seen.size()).first->second;
    by_age[{public_version(listing.version), place}].push_back(listing);
  }
  std::vector<std::vector<Listing>> releases;
  for (auto& [age, release] : by_age) releases.push_back(std::move(release));
  return releases;
}

std::vector<Listing> predecessors(const ListedFile& file, const std::vector<Listing>& listings) {
  // The search is widened step by step. Leeway 0 asks for the same architecture and Python, and leeway 1 for
  // any Python. Leeway 2 is for a package that has lost all its native code, or gained its first.
  const auto is_alike = [&](const Listing& each, int leeway) {
    const std::string& own = file.platform.architecture;
    const std::string& other = each.platform.architecture;
    if (each.format != file.format) return false;
    if (leeway == 2) return own.empty() || other.empty();
    return own == other && (leeway == 1 || each.python == file.python);
  };
  for (const int leeway : {0, 1, 2}) {
    std::vector<Listing> alike = listings;
    std::erase_if(alike, [&](const Listing& each) { return !is_alike(each, leeway); });
    if (std::vector<Listing> found = previous_release(alike, file.version); !found.empty()) return found;
  }
  return {};
}

std::vector<Listing> device_packages_of(const ListedFile& host, std::vector<Listing> listings) {
  std::erase_if(listings, [&](const Listing& each) {
    return normalize_project_name(each.host) != normalize_project_name(host.name) || each.yanked ||
           each.version != host.version || each.format != host.format || !each.python.includes(host.python);
  });
  return listings;
}

}  // namespace rockpack
