#include "core/channel/pull.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "core/rocm/gpus.h"
#include "core/verify/python.h"
#include "formats/requirement.h"
#include "formats/wheel_file.h"

namespace rockpack {
namespace {

std::string this_machine() {
  utsname system{};
  uname(&system);
  return system.machine;
}

bool suits_machine(const Listing& listing) {
  const std::string platform = replace_all(listing.platform, "linux-64", "x86_64");
  for (const char* machine : {"x86_64", "aarch64", "ppc64le"}) {
    if (platform.find(machine) != std::string::npos) return this_machine() == machine;
  }
  return true;
}

bool suits_python(const Listing& listing, const std::string& python_version) {
  return listing.python.empty() || python_version.empty() || python_suits(python_version, listing.python);
}

// A conda requirement is "name version build", which is no PEP 508 line. Its version still reads as one.
Requirement read_requirement(const std::string& text) {
  try {
    return parse_requirement(text);
  } catch (const Error&) {
    const std::vector<std::string> words = split(text, " ");
    Requirement requirement{.name = text.substr(0, text.find_first_of(" <>=!~"))};
    if (words.size() < 2 || words[1] == "*") return requirement;
    const bool has_comparison = words[1].find_first_of("<>=!~") == 0;
    try {
      requirement.specifiers = parse_specifiers(has_comparison ? words[1] : "==" + words[1]);
    } catch (const Error&) {
      requirement.specifiers = {{"===", words[1]}};  // Only that very text meets it.
    }
    return requirement;
  }
}

std::string describe(const Listing& listing) {
  std::vector<std::string> traits{listing.format};
  const std::vector<std::string>& gpus = listing.gpus.empty() ? listing.device_targets : listing.gpus;
  if (!gpus.empty()) traits.push_back(join(gpus, " "));
  if (!listing.python.empty()) traits.push_back("Python " + listing.python);
  if (!suits_machine(listing)) traits.push_back(listing.platform);
  if (listing.yanked) traits.emplace_back("yanked");
  return fmt::format("it has {} ({})", listing.version, join(traits, ", "));
}

class PullPlanner {
 public:
  PullPlanner(const Store& store, const PullRequest& request, const Rules& rules)
      : store_(store), request_(request), rules_(rules) {}

  PullPlan run() {
    add(choose(request_.name, find_package(store_, request_.name), request_.versions, request_.formats));
    add_extras(normalize_project_name(request_.name), request_.extras);
    return plan_;
  }

 private:
  bool is_known_entry(const std::string& entry) const {
    try {
      return !parse_gpu_specs({entry}, rules_).empty();
    } catch (const Error&) {
      return false;
    }
  }

  bool suits_gpu(const Listing& listing, const std::string& gpu) const {
    if (std::ranges::any_of(listing.gpus,
                            [&](const std::string& entry) { return names_gpu(entry, gpu, rules_); }))
      return true;
    // Its code decides if it names no GPU, or a family that only its publisher's config defines.
    const auto is_known = [&](const std::string& entry) { return is_known_entry(entry); };
    if (!listing.gpus.empty() && std::ranges::all_of(listing.gpus, is_known)) return false;
    const auto runs = [&](const std::string& code) { return code_runs_on(code, gpu, rules_); };
    return listing.device_targets.empty() || std::ranges::any_of(listing.device_targets, runs);
  }

  bool suits_gpus(const Listing& listing) const {
    if (request_.gpus.empty()) return listing.gpus.empty();
    return std::ranges::any_of(request_.gpus,
                               [&](const std::string& gpu) { return suits_gpu(listing, gpu); });
  }

  Listing choose(const std::string& name, const std::vector<Listing>& listings,
                 const std::vector<Specifier>& versions, const std::vector<std::string>& formats) const {
    for (const std::string& format : formats) {
      const Listing* newest = nullptr;
      for (const Listing& listing : listings) {
        const std::optional<Version> version = try_parse_version(listing.version);
        const bool fits = version && satisfies(*version, versions) && !listing.yanked &&
                          normalize_project_name(listing.name) == normalize_project_name(name) &&
                          (format.empty() || listing.format == format) && suits_machine(listing) &&
                          suits_python(listing, request_.python_version) && suits_gpus(listing);
        if (fits && (newest == nullptr || *version >= parse_version(newest->version))) newest = &listing;
      }
      if (newest != nullptr) return *newest;
    }
    throw Error(nothing_fits(name + to_string(versions), listings));
  }

  Diagnostic nothing_fits(const std::string& wanted, const std::vector<Listing>& listings) const {
    const std::string gpu = request_.gpus.empty() ? "a machine with no GPU" : join(request_.gpus, " or ");
    const std::string python =
        request_.python_version.empty() ? "" : " and Python " + request_.python_version;
    Diagnostic diagnostic{
        .message = fmt::format("{} has no build of {} for {}{}", store_.url(""), wanted, gpu, python),
        .help = "choose among these with --gpu, --python and --format"};
    constexpr size_t most_shown = 8;
    for (size_t index = listings.size(); index > 0 && diagnostic.notes.size() < most_shown; --index)
      diagnostic.notes.push_back(describe(listings[index - 1]));
    return diagnostic;
  }

  // The catalog has no say here: the dependent's signed statement gives the path and the digest.
  ArtifactRecord read_sibling(const ChannelFile& file, const ArtifactRecord& dependent) const {
    ArtifactRecord record = read_signed_statement(store_, file, request_.trusted).record;
    refuse_if_yanked(store_, record, dependent);
    // A runtime with no device code is the same file whichever GPU's build published it first.
    const bool is_gpu_neutral = record.role != Role::application && record.device_targets.empty();
    if (!is_gpu_neutral && !suits_gpus(listing_of(record)))
      throw Error(nothing_fits(record.name + "==" + record.version, {listing_of(record)}));
    return record;
  }

  void add(const Listing& listing) {
    const Statement statement = read_signed_statement(store_, listing, request_.trusted);
    std::vector<ArtifactRecord> records;
    for (const ChannelFile& file : statement.needs) records.push_back(read_sibling(file, statement.record));
    records.push_back(statement.record);
    std::erase_if(records, [&](const ArtifactRecord& record) { return !take(record); });
    for (const ArtifactRecord& record : records) {
      for (const std::string& requirement : record.requirements) meet(requirement, record, {});
      plan_.records.push_back(record);
    }
  }

  // For a package that is taken.
  void add_extras(const std::string& name, const std::vector<std::string>& extras) {
    const ArtifactRecord& record = taken_.at(name);
    for (const std::string& extra : extras) {
      if (!extras_.emplace(name, extra).second) continue;
      for (const std::string& requirement : record.requirements) meet(requirement, record, {extra});
    }
  }

  // Returns false if it is taken already.
  bool take(const ArtifactRecord& record) {
    const auto [earlier, is_new] = taken_.emplace(normalize_project_name(record.name), record);
    if (earlier->second.archive.sha256 != record.archive.sha256)
      throw Error(fmt::format("both {} and {} are needed, and only one can be installed",
                              channel_path(earlier->second), channel_path(record)));
    return is_new;
  }

  void meet(const std::string& text, const ArtifactRecord& dependent,
            const std::vector<std::string>& extras) {
    if (text.starts_with("__")) return;  // A virtual package, such as __glibc, describes the host.
    const Requirement requirement = read_requirement(text);
    MarkerEnvironment environment{.machine = this_machine(), .extras = extras};
    if (!request_.python_version.empty())
      environment.python_version = replace_all(request_.python_version, "t", "");
    if (!applies(requirement, environment)) return;

    const std::string name = normalize_project_name(requirement.name);
    if (const auto taken = taken_.find(name); taken != taken_.end()) {
      const Listing listing = listing_of(taken->second);
      if (satisfies(parse_version(listing.version), requirement.specifiers))
        return add_extras(name, requirement.extras);
      throw Error(fmt::format("{} needs {}, and {} is needed too", dependent.name, text, listing.path));
    }
    const std::vector<Listing> listings =
        names_.contains(name) ? Catalog(store_).listings(name) : std::vector<Listing>{};
    if (std::ranges::count(listings, dependent.format, &Listing::format) != 0) {
      add(choose(name, listings, requirement.specifiers, {dependent.format}));
      add_extras(name, requirement.extras);
    } else if (std::ranges::count(plan_.other_requirements, text) == 0) {
      plan_.other_requirements.push_back(text);
    }
  }

  static std::set<std::string> as_set(const std::vector<std::string>& names) {
    return {names.begin(), names.end()};
  }

  const Store& store_;
  const PullRequest& request_;
  const Rules& rules_;
  std::set<std::string> names_ = as_set(Catalog(store_).names());
  std::map<std::string, ArtifactRecord> taken_;           // By normalized name.
  std::set<std::pair<std::string, std::string>> extras_;  // Name and extra, once its needs are met.
  PullPlan plan_;
};

}  // namespace

PullPlan plan_pull(const Store& store, const PullRequest& request, const Rules& rules) {
  return PullPlanner(store, request, rules).run();
}

}  // namespace rockpack
