#include <fmt/core.h>

#include <algorithm>

#include "base/file.h"
#include "base/text.h"
#include "core/channel/catalog.h"
#include "core/channel/statements.h"
#include "core/cli/channel_flags.h"
#include "core/cli/console.h"
#include "core/report/comparison.h"

namespace rockpack {
namespace {

using Inspections = std::vector<Inspection>;

// Inspects one side of the comparison, whether it is on disk or in a channel.
class Reader {
 public:
  Reader(const Arguments& arguments, const Project& project, Reporter& reporter)
      : arguments_(arguments), project_(project), reporter_(reporter) {}

  // An operand that is not an existing path is a release, in the channel that `flag` names.
  Inspections read(const std::string& operand, const char* flag) const {
    if (fs::exists(operand)) return read_path(operand, cache_settings(arguments_, project_.config));
    const std::shared_ptr<const Store> store = open_channel(operand, flag);
    return read_listed(find_release(*store, parse_release(operand)), *store);
  }

  Inspections read_previous(const Inspections& newer) const {
    std::vector<Listing> packages;
    for (const Inspection& each : newer) {
      const ListedFile alone{.name = each.package.name,
                             .version = each.package.version,
                             .format = each.package.format,
                             .platform = each.package.platform,
                             .python = each.package.python};
      packages.push_back(each.record ? listing_of(*each.record) : Listing{alone});
    }
    const std::shared_ptr<const Store> store = open_channel("previous", "--from");
    // An empty channel is normal before the first release, but it may also mean a mistyped address.
    if (Catalog(*store).names_so_far().empty())
      reporter_.warning(
          {.message = fmt::format("there is no channel at {} yet, so all is new", store->url(""))});
    return read_listed(find_previous(packages, *store), *store);
  }

 private:
  std::shared_ptr<const Store> open_channel(const std::string& operand, const char* flag) const {
    const std::optional<std::string> channel = arguments_.value(flag);
    if (!channel) {
      throw wrong_usage(fmt::format("there is no file or folder {}", operand),
                        "to compare a release, name its channel with --from");
    }
    return open_store(find_channel(*channel, project_.config).url, reporter_);
  }

  // A package that cannot be read is an error, since it would look as if it had lost all of its files. One
  // whose build failed is left out with a warning.
  Inspections read_path(const fs::path& path, const WriteSettings& cache) const {
    Inspections inspections =
        inspect(path, {project_.formats, project_.config, cache, reporter_, /*with_details=*/true});
    std::erase_if(inspections, [&](const Inspection& each) {
      if (!each.details.digests.empty()) {
        for (const std::string& problem : each.problems) reporter_.warning({each.file + ": " + problem});
        return false;
      }
      if (!each.problems.empty() || !each.record)
        throw Error(fmt::format("cannot compare {}: {}", each.file, join(each.problems, "; ")));
      reporter_.warning({.message = fmt::format("{} is left out: {}", each.file, each.record->failure.text)});
      return true;
    });
    return inspections;
  }

  // Downloads the files into a temporary dist, and inspects that. Digests are checked, but signatures are
  // not.
  Inspections read_listed(const std::vector<Listing>& listings, const Store& store) const {
    if (listings.empty()) return {};
    const TemporaryFolder folder;
    const Dist dist(folder.path(), project_.formats, reporter_);
    for (const Listing& listing : listings) {
      ArtifactRecord record = peek_statement(store, listing.path).record;
      record.root = dist.root_for(record.gpu_folder);
      fetch_package(store, record, record.root / record.file, reporter_);
      dist.add_archive(record, [] {});
    }
    // Without a cache, everything is read now, before the temporary folder is removed.
    return read_path(folder.path(), {});
  }

  const Arguments& arguments_;
  const Project& project_;
  Reporter& reporter_;
};

ExitCode run_diff(const Arguments& arguments, Reporter& reporter) {
  const Project project = load_release_project(arguments);
  const Reader reader(arguments, project, reporter);
  const std::string old_name = arguments.text("OLD");
  const std::string new_name = arguments.text("NEW");
  const Inspections after = reader.read(new_name, arguments.has("--to") ? "--to" : "--from");
  const Inspections before =
      old_name == "previous" ? reader.read_previous(after) : reader.read(old_name, "--from");

  std::vector<Comparison> comparisons = compare(before, after, project.config);
  // When one side is a single file, the other side's further packages were not added or removed, so only the
  // matching ones are shown.
  const auto is_pair = [](const Comparison& each) { return each.before != nullptr && each.after != nullptr; };
  if ((fs::is_regular_file(old_name) || fs::is_regular_file(new_name)) &&
      std::ranges::any_of(comparisons, is_pair))
    std::erase_if(comparisons, std::not_fn(is_pair));

  if (arguments.has("--json")) {
    print_json_text(json_report(comparisons));
  } else {
    print_tables(text_report(comparisons));
  }
  return ExitCode::done;
}

}  // namespace

Command diff_command() {
  return {.summary = "Show what changed between two packages, dists or releases",
          .operands = {{.name = "OLD",
                        .help = "A package, a dist, a release, or `previous` for the release before NEW"},
                       {.name = "NEW", .help = "A package, a dist or a release"}},
          .flags = {{.names = "--from", .value = "URL", .help = "The channel that has the releases"},
                    {.names = "--to",
                     .value = "URL",
                     .help = "The channel that has NEW, if it differs from --from"},
                    cache_folder_flag,
                    no_cache_flag,
                    config_flag,
                    plugin_flag,
                    json_flag},
          .run = run_diff};
}

}  // namespace rockpack
