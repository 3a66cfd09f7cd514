#include "base/dates.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/channel/overview.h"
#include "core/cli/channel_flags.h"
#include "core/cli/console.h"
#include "formats/json.h"

namespace rockpack {
namespace {

Json time_json(time_t time) { return time == 0 ? Json() : Json(format_time(time)); }

Json verdicts_json(const std::map<std::string, Verdict>& verdicts) {
  Json object = Json::object();
  for (const auto& [gpu, verdict] : verdicts) object[gpu] = to_string(verdict);
  return object;
}

Json release_json(const ListedRelease& release, const Store& store) {
  Json files = Json::array();
  for (const Listing& file : release.files) {
    const auto failure = release.failures.find(file.path);
    const auto obstacle = release.obstacles.find(file.path);
    files.push_back({{"name", file.name},
                     {"path", file.path},
                     {"url", store.url(file.path)},
                     {"sha256", file.sha256},
                     {"size", file.size},
                     {"format", file.format},
                     {"platform", file.platform.text},
                     {"python", file.python.text},
                     {"gpus", file.served_gpus()},
                     {"published", time_json(file.published)},
                     {"verdicts", verdicts_json(file.verdicts)},
                     {"yanked", file.yanked ? Json(*file.yanked) : Json()},
                     {"obstacle", obstacle == release.obstacles.end() ? Json() : Json(obstacle->second)},
                     {"failure", failure == release.failures.end() ? Json() : Json(failure->second)}});
  }
  return {{"name", release.name}, {"version", release.version}, {"published", time_json(release.published)},
          {"size", release.size}, {"gpus", release.gpus},       {"verdicts", verdicts_json(release.verdicts)},
          {"files", files}};
}

// Returns text such as "passed" or "passed; waived on gfx950".
std::string describe_verdicts(const ListedRelease& release) {
  std::map<Verdict, std::vector<std::string>> gpus;
  for (const auto& [gpu, verdict] : release.verdicts) gpus[verdict].push_back(gpu);
  std::vector<std::string> parts;
  for (const auto& [verdict, own] : gpus) {
    const bool names_gpus = gpus.size() > 1 && verdict != Verdict::passed;
    parts.push_back(replace_all(to_string(verdict), "_", " ") + (names_gpus ? " on " + join(own, " ") : ""));
  }
  return join(parts, "; ");
}

std::string describe_trouble(const ListedRelease& release) {
  std::vector<std::string> parts;
  const auto is_yanked = [](const Listing& file) { return file.yanked.has_value(); };
  if (const size_t yanked = std::ranges::count_if(release.files, is_yanked); yanked != 0) {
    const std::string reason = std::ranges::find_if(release.files, is_yanked)->yanked.value_or("");
    parts.push_back((yanked == release.files.size() ? "" : count_of(yanked, "file") + " ") + "yanked" +
                    (reason.empty() ? "" : ": " + reason));
  }
  for (const auto& [path, failure] : release.failures) add_once(parts, "failed since: " + failure);
  if (const size_t count = release.obstacles.size(); count != 0)
    parts.push_back((count == release.files.size() ? "" : count_of(count, "file") + " ") +
                    "cannot be installed: " + release.obstacles.begin()->second);
  return join(parts, "; ");
}

ExitCode run_list(const Arguments& arguments, Reporter& reporter) {
  const Project project = load_release_project(arguments);
  const std::shared_ptr<const Store> store = open_source(arguments, project.config, reporter);
  const std::vector<ListedRelease> releases =
      list_releases(arguments.text("NAME"), {*store, project.formats, project.config.rules, reporter});
  if (arguments.has("--json")) {
    Json report = {{"channel", store->url("")}, {"releases", Json::array()}};
    for (const ListedRelease& release : releases) report["releases"].push_back(release_json(release, *store));
    print_json(report);
    return ExitCode::done;
  }
  Table rows{{"package", "version", "published", "GPUs", "files", "size", "verdict", "note"}};
  for (const ListedRelease& release : releases) {
    const std::string time = format_time(release.published);
    rows.push_back(
        {release.name, release.version, release.published == 0 ? "-" : time.substr(0, time.find('T')),
         release.gpus.empty() ? "-" : join(release.gpus, " "), std::to_string(release.files.size()),
         format_size(release.size), describe_verdicts(release), describe_trouble(release)});
  }
  print_table(rows);
  return ExitCode::done;
}

}  // namespace

Command list_command() {
  return {.summary = "Show a channel's releases with their GPUs, sizes, dates, verdicts and yanks",
          .operands = {{.name = "NAME",
                        .help = "The package to show. The default is all of them",
                        .required = false}},
          .flags = {from_flag, config_flag, plugin_flag, json_flag},
          .run = run_list};
}

}  // namespace rockpack
