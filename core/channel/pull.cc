#include "core/channel/pull.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/lists.h"
#include "base/text.h"
#include "core/channel/release_query.h"
#include "core/channel/statements.h"
#include "core/rocm/gpus.h"
#include "formats/conda_spec.h"
#include "formats/requirement.h"
#include "formats/wheel_file.h"

namespace rockpack {
namespace {

class PullPlanner {
 public:
  PullPlanner(const Store& store, const PullRequest& request, const Formats& formats, const Rules& rules,
              Reporter& reporter)
      : store_(store), request_(request), formats_(formats), rules_(rules), reporter_(reporter) {}

  PullPlan run() {
    add(choose(request_.name, find_package(store_, request_.name), request_.versions, request_.formats));
    add_extras(normalize_project_name(request_.name), request_.extras);
    return plan_;
  }

 private:
  bool suits_gpu(const Listing& listing, const std::string& gpu) const {
    const auto is_known = [&](const std::string& spec) { return !known_targets(spec, rules_).empty(); };
    if (std::ranges::any_of(listing.gpus, [&](const std::string& spec) {
          return is_known(spec) && names_gpu(spec, gpu, rules_);
        }))
      return true;
    // Its code decides if it names no GPU, or a family that only its publisher's config defines.
    if (!listing.gpus.empty() && std::ranges::all_of(listing.gpus, is_known)) return false;
    const auto runs = [&](const std::string& code) { return code_runs_on(code, gpu, rules_); };
    return listing.device_targets.empty() || std::ranges::any_of(listing.device_targets, runs);
  }

  bool suits_gpus(const Listing& listing) const {
    // A device package is taken for one of the GPUs, or by its name.
    if (has_host(listing.split_role)) return true;
    if (request_.gpus.empty()) return listing.gpus.empty() || needs_device_package(listing.split_role);
    return std::ranges::all_of(request_.gpus, [&](const GpuSpec& spec) {
      return std::ranges::any_of(spec.targets,
                                 [&](const std::string& gpu) { return suits_gpu(listing, gpu); });
    });
  }

  // Why a build cannot run here, whatever the GPU, or "".
  std::string why_unsuitable(const Platform& platform, const PythonAbi& python) const {
    if (!platform.runs_on(request_.machine)) return "is for " + describe(platform);
    return request_.python && !python.accepts(*request_.python) ? "is for Python " + python.text : "";
  }

  std::string why_unusable(const Statement& statement) const {
    if (statement.late_failure.empty())
      return why_unsuitable(statement.record.platform, statement.record.python);
    std::string why = "failed after it was published: " + statement.late_failure;
    reporter_.warning(
        {.message = fmt::format("passing over {}, which {}", statement.record.channel_path(), why)});
    return why;
  }

  // The listing's record and those that it needs, each after those that it needs. None if one of them cannot
  // run here, which only their signed records say in full.
  std::vector<ArtifactRecord> read_if_suitable(const Listing& listing) {
    const auto pass_over = [&](const std::string& why) {
      reporter_.detail(fmt::format("passing over {}, which {}", listing.path, why));
      return std::vector<ArtifactRecord>();
    };
    if (listing.yanked) return pass_over("is yanked");
    if (!suits_gpus(listing)) return pass_over("is for other GPUs");
    if (const std::string why = why_unsuitable(listing.platform, listing.python); !why.empty())
      return pass_over(why);

    const Statement statement = read_signed_statement(store_, listing, request_.trusted);
    const ArtifactRecord& record = statement.record;
    if (const std::string why = why_unusable(statement); !why.empty())
      return pass_over(obstacles_[listing.path] = why);
    std::vector<ArtifactRecord> records;
    for (const ChannelFile& file : statement.needs) {
      const Statement sibling = read_sibling(file, record);
      if (const std::string why = why_unusable(sibling); !why.empty())
        return pass_over(obstacles_[listing.path] =
                             fmt::format("needs {}, which {}", sibling.record.name, why));
      records.push_back(sibling.record);
    }
    records.push_back(record);
    for (const GpuSpec& spec : record.device_packages.empty() ? std::vector<GpuSpec>() : request_.gpus) {
      const size_t before = records.size();
      for (const std::string& target : spec.targets) append(records, read_device_package(record, target));
      if (records.size() == before)
        return pass_over(obstacles_[listing.path] = "lacks its device package for " + spec.name);
    }
    reporter_.detail(fmt::format("taking {}, the newest that suits", listing.path));
    return records;
  }

  // Only its signed statement says that it goes with this very host.
  std::vector<ArtifactRecord> read_device_package(const ArtifactRecord& host, const std::string& target) {
    const auto name = host.device_packages.find(processor_of(target));
    if (name == host.device_packages.end()) return {};
    for (const Listing& listing : Catalog(store_).listings(name->second)) {
      if (listing.host != host.name || listing.format != host.format ||
          listing.version != listing_of(host).version)
        continue;
      std::vector<ArtifactRecord> records = read_if_suitable(listing);
      const auto is_host = [&](const ArtifactRecord& each) {
        return each.archive.sha256 == host.archive.sha256;
      };
      if (std::ranges::any_of(records, is_host)) return records;
    }
    return {};
  }

  std::vector<ArtifactRecord> choose(const std::string& name, const std::vector<Listing>& listings,
                                     const std::vector<Specifier>& versions,
                                     const std::vector<std::string>& formats) {
    for (const std::string& format : formats) {
      std::multimap<Version, const Listing*> by_version;
      for (const Listing& listing : listings) {
        const std::optional<Version> version = try_parse_version(listing.version);
        if (version && satisfies(*version, versions) &&
            normalize_project_name(listing.name) == normalize_project_name(name) &&
            (format.empty() || listing.format == format))
          by_version.emplace(*version, &listing);
      }
      // Of one version, the build that was published last comes first.
      for (auto each = by_version.rbegin(); each != by_version.rend(); ++each)
        if (std::vector<ArtifactRecord> records = read_if_suitable(*each->second); !records.empty())
          return records;
    }
    throw Error(nothing_fits(name + to_string(versions), listings));
  }

  std::string describe_build(const Listing& listing) const {
    std::vector<std::string> traits{listing.format};
    if (!listing.served_gpus().empty()) traits.push_back(join(listing.served_gpus(), " "));
    if (!listing.python.text.empty()) traits.push_back("Python " + listing.python.text);
    if (!listing.platform.runs_on(request_.machine)) traits.push_back(listing.platform.text);
    if (listing.yanked) traits.emplace_back("yanked");
    const auto obstacle = obstacles_.find(listing.path);
    return fmt::format("it has {} ({}){}", listing.version, join(traits, ", "),
                       obstacle == obstacles_.end() ? "" : ", which " + obstacle->second);
  }

  Diagnostic nothing_fits(const std::string& wanted, const std::vector<Listing>& listings) const {
    std::vector<std::string> names;
    for (const GpuSpec& spec : request_.gpus) add_once(names, spec.name);
    const std::string gpu = names.empty() ? "a machine with no GPU" : join(names, " and ");
    const std::string python = request_.python ? " and Python " + to_string(*request_.python) : "";
    Diagnostic diagnostic{
        .message = fmt::format("{} has no build of {} for {}{}", store_.url(""), wanted, gpu, python),
        .help = "choose among these with --gpu, --python and --format"};
    if (names.size() > 1)
      diagnostic.help = "one build has to cover all of these GPUs; name those that you will use with --gpu";
    constexpr size_t most_shown = 8;
    for (size_t index = listings.size(); index > 0 && diagnostic.notes.size() < most_shown; --index)
      diagnostic.notes.push_back(describe_build(listings[index - 1]));
    const auto is_for_other_machine = [&](const Listing& listing) {
      return !listing.platform.runs_on(request_.machine) || obstacles_.contains(listing.path);
    };
    if (std::ranges::any_of(listings, is_for_other_machine))
      diagnostic.notes.push_back(fmt::format("this machine is {} with glibc {}",
                                             request_.machine.architecture, request_.machine.glibc()));
    return diagnostic;
  }

  // The catalog has no say here: the dependent's signed statement gives the path and the digest.
  Statement read_sibling(const ChannelFile& file, const ArtifactRecord& dependent) const {
    Statement statement = read_needed_statement(store_, file, dependent, request_.trusted);
    const ArtifactRecord& record = statement.record;
    // A runtime with no device code is the same file whichever GPU's build published it first.
    const bool is_gpu_neutral = record.role != Role::application && record.facts.targets.empty();
    if (!is_gpu_neutral && !suits_gpus(listing_of(record)))
      throw Error(nothing_fits(record.name + "==" + record.version, {listing_of(record)}));
    return statement;
  }

  void add(std::vector<ArtifactRecord> records) {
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
                              earlier->second.channel_path(), record.channel_path()));
    return is_new;
  }

  void meet(const std::string& text, const ArtifactRecord& dependent,
            const std::vector<std::string>& extras) {
    if (is_virtual_package(text)) return;
    const Format* format = formats_.find(dependent.format);
    const Requirement requirement =
        parse_requirement(text, format ? format->info().dependencies : DependencyKind::unstated);
    MarkerEnvironment environment{.machine = request_.machine.architecture, .extras = extras};
    if (request_.python) environment.python_version = request_.python->number();
    if (!applies(requirement, environment)) return;

    const std::string name = normalize_project_name(requirement.name);
    if (const auto taken = taken_.find(name); taken != taken_.end()) {
      const Listing listing = listing_of(taken->second);
      if (satisfies(parse_version(listing.version), requirement.specifiers))
        return add_extras(name, requirement.extras);
      throw Error(fmt::format("{} needs {}, and {} is needed too", dependent.name, text, listing.path));
    }
    const std::vector<Listing> listings =
        std::ranges::count(names_, name) > 0 ? Catalog(store_).listings(name) : std::vector<Listing>{};
    if (std::ranges::count(listings, dependent.format, &Listing::format) != 0) {
      add(choose(name, listings, requirement.specifiers, {dependent.format}));
      add_extras(name, requirement.extras);
    } else {
      add_once(plan_.other_requirements, text);
    }
  }

  const Store& store_;
  const PullRequest& request_;
  const Formats& formats_;
  const Rules& rules_;
  Reporter& reporter_;
  // By path: what its signed statement showed against a build.
  std::map<std::string, std::string> obstacles_;
  std::vector<std::string> names_ = Catalog(store_).names();
  std::map<std::string, ArtifactRecord> taken_;           // By normalized name.
  std::set<std::pair<std::string, std::string>> extras_;  // Name and extra, once its needs are met.
  PullPlan plan_;
};

}  // namespace

PullPlan plan_pull(const Store& store, const PullRequest& request, const Formats& formats, const Rules& rules,
                   Reporter& reporter) {
  const PassTimer timer(reporter, "choose");
  return PullPlanner(store, request, formats, rules, reporter).run();
}

std::vector<DownloadedPackage> download(const Store& store, const PullPlan& plan, const fs::path& folder,
                                        Reporter& reporter) {
  const PassTimer timer(reporter, "download");
  std::vector<DownloadedPackage> packages;
  for (const ArtifactRecord& record : plan.records) {
    packages.push_back({record, folder / record.channel_path()});
    fetch_package(store, record, packages.back().archive, reporter);
  }
  return packages;
}

}  // namespace rockpack
