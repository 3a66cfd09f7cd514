#include "core/channel/pull.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "core/channel/release_query.h"
#include "core/channel/resolver.h"
#include "core/channel/statements.h"

namespace rockpack {
namespace {

class PullPlanner {
 public:
  PullPlanner(const PullRequest& request, const ChannelContext& channel)
      : request_(request),
        store_(channel.store),
        reporter_(channel.reporter),
        graph_({.names = Catalog(store_).names(),
                .listings = [this](const std::string& name) { return Catalog(store_).listings(name); },
                .read_needs =
                    [this](const Listing& file) { return listing_of(statement_of(file)).needs.value(); }},
               channel.formats, channel.rules),
        resolver_(graph_, {[this](const Listing& file) { return why_barred(file); }}) {}

  PullPlan run() {
    require_package(store_, {graph_.names().begin(), graph_.names().end()}, request_.wanted.name);
    const ChannelPackage& package = graph_.package(request_.wanted.name);
    std::vector<std::string> formats;
    for (const std::string& format : request_.formats)
      for (const FileNode& file : package.files)
        if (format.empty() || format == file.listing.format) add_once(formats, file.listing.format);
    for (const std::string& format : formats) {
      const Demand demand = graph_.demand_for(request_.wanted, format);
      if (const Solution solution = resolver_.resolve(demand, request_.machine))
        return check(solution, demand);
    }
    throw Error(nothing_fits(package));
  }

 private:
  const Statement& statement_of(const Listing& file) {
    if (!statements_.contains(file.path))
      statements_.emplace(file.path, read_signed_statement(store_, file, request_.trusted));
    return statements_.at(file.path);
  }

  // Only its signed report says whether a failure still stands.
  std::string why_barred(const Listing& file) {
    if (file.yanked) return why_unsound(file);
    if (!file.has_failure_report || statement_of(file).late_failure.empty()) return "";
    std::string why = "failed after it was published: " + statement_of(file).late_failure;
    reporter_.warning({.message = fmt::format("passing over {}, which {}", file.path, why)});
    return why;
  }

  // The solution was chosen from the catalog, which is not signed. So this reads the signed statement of each
  // file, which must agree with its listing and with the digests of its siblings.
  PullPlan check(const Solution& solution, const Demand& demand) {
    const FileNode& asked = *solution.asked;
    for (const FileNode& newer : asked.package->files) {
      if (newer.release == asked.release) break;
      if (!demand.accepts(newer)) continue;
      reporter_.detail(
          fmt::format("passing over {}, which {}", newer.listing.path,
                      resolver_.resolve(newer, request_.machine, request_.wanted.extras).obstacle));
    }
    reporter_.detail(fmt::format("taking {}, the newest that suits", asked.listing.path));
    warn_of_unknown_extras(asked);
    PullPlan plan{.other_requirements = solution.other_requirements};
    for (const FileNode* file : solution.files) {
      const Statement& statement = statement_of(file->listing);
      for (const ChannelFile& needed : statement.needs)
        require_same_file(store_, needed, statement_of(graph_.file_at(needed.path)->listing).record);
      plan.records.push_back(statement.record);
    }
    return plan;
  }

  // An unknown extra is not an error, as it is not for pip and uv. It gets a warning, because it may name the
  // device package of a GPU that this release has dropped.
  void warn_of_unknown_extras(const FileNode& asked) {
    std::set<std::string> known;
    for (const Demand* demand : graph_.demands_of(asked))
      for (const std::string& value : values_in_marker(demand->requirement.marker))
        known.insert(normalize_project_name(value));
    for (const std::string& extra : request_.wanted.extras) {
      if (known.contains(normalize_project_name(extra))) continue;
      reporter_.warning(
          {.message = fmt::format("{} has nothing for the extra {}", asked.listing.path, extra)});
    }
  }

  std::string describe_build(const FileNode& file) {
    const Listing& listing = file.listing;
    std::vector<std::string> traits{listing.format};
    if (!listing.served_gpus().empty()) traits.push_back(join(listing.served_gpus(), " "));
    if (!listing.python.text.empty()) traits.push_back("Python " + listing.python.text);
    const std::string why = resolver_.resolve(file, request_.machine, request_.wanted.extras).obstacle;
    return fmt::format("it has {} ({}){}", listing.version, join(traits, ", "),
                       why.empty() ? "" : ", which " + why);
  }

  Diagnostic nothing_fits(const ChannelPackage& package) {
    const UserMachine& machine = request_.machine;
    std::vector<std::string> names;
    for (const GpuSpec& spec : machine.gpus) add_once(names, spec.name);
    const std::string gpu = names.empty() ? "a machine with no GPU" : join(names, " and ");
    const std::string python = machine.python ? " and Python " + to_string(*machine.python) : "";
    Diagnostic diagnostic{.message = fmt::format("{} has no build of {} for {}{}", store_.url(""),
                                                 to_string(request_.wanted), gpu, python),
                          .help = "choose among these with --gpu, --python and --format"};
    if (names.size() > 1)
      diagnostic.help = "one build has to cover all of these GPUs; name those that you will use with --gpu";
    constexpr size_t most_shown = 8;
    for (const FileNode& file : package.files)
      if (diagnostic.notes.size() < most_shown) diagnostic.notes.push_back(describe_build(file));
    diagnostic.notes.push_back(fmt::format("this machine is {} with glibc {}", machine.platform.architecture,
                                           machine.platform.glibc()));
    return diagnostic;
  }

  const PullRequest& request_;
  const Store& store_;
  Reporter& reporter_;
  std::map<std::string, Statement> statements_;  // By path.
  ChannelGraph graph_;
  ChannelResolver resolver_;
};

}  // namespace

PullPlan plan_pull(const PullRequest& request, const ChannelContext& channel) {
  const PassTimer timer(channel.reporter, "choose");
  return PullPlanner(request, channel).run();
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
