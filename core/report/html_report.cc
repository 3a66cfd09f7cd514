// The page that `inspect --html` writes. Its two drawings are in treemap.cc and dependency_graph.cc.
#include <fmt/core.h>

#include "base/text.h"
#include "core/report/coverage_table.h"
#include "core/report/report.h"

namespace rockpack {
namespace {

constexpr std::string_view style_sheet =
#include "embedded/report.css.inc"
    ;

Html panel(const char* heading, const Html& content) {
  return content.markup().empty() ? Html() : tag("section", tag("h3", heading) + content);
}

Html table(const std::vector<std::string>& headings, const Html& rows) {
  if (rows.markup().empty()) return {};
  Html cells;
  for (const std::string& heading : headings) cells += tag("th", heading);
  return tag("div", "scroll", tag("table", tag("thead", tag("tr", cells)) + tag("tbody", rows)));
}

Html badge(Outcome outcome, const std::string& label) {
  const char* style = outcome == Outcome::passed ? "good" : outcome == Outcome::not_run ? "idle" : "bad";
  return tag("span", fmt::format("badge {}", style), label + replace_all(to_string(outcome), "_", " "));
}

Html level_badge(const Evidence& run, Level level) {
  std::string label = to_string(level);
  if (level == Level::dispatch) label += " (executes nothing)";
  if (level == Level::gpu && !run.gpu.is_none() && !run.gpu.is_any()) label = run.gpu.name;
  if (level == Level::gpu && !run.device.target.empty()) label = describe(run.device);
  return badge(outcome_of(run, level), label + " ");
}

// The dispatch level gets a badge only if it has checks. Most packages without any do not need the level, and
// "not run" would suggest that something is missing.
bool is_shown(const Evidence& run, Level level) {
  return level != Level::dispatch || worst_check(run, level) != nullptr;
}

Html level_badges(const Evidence& run) {
  Html badges;
  for (const Level level : all_levels)
    if (is_shown(run, level)) badges += level_badge(run, level);
  return badges;
}

// A badge for each level, and at the gpu level for each GPU, from the last run that reached it.
Html latest_result(const Inspection& inspection) {
  std::map<std::pair<Level, std::string>, const Evidence*> latest;
  for (const Evidence& run : inspection.evidence) {
    for (const Level level : all_levels) {
      if (!is_shown(run, level)) continue;
      if (level > run.level) break;
      const Evidence*& shown = latest[{level, level == Level::gpu ? run.gpu.name : ""}];
      if (!shown || outcome_of(run, level) != Outcome::not_run) shown = &run;
    }
  }
  Html badges;
  for (const auto& [key, run] : latest) badges += level_badge(*run, key.first);
  if (!latest.empty()) return badges;
  if (!inspection.record) return {};
  return inspection.record->failure.text.empty() ? tag("span", "badge idle", "not verified")
                                                 : tag("span", "badge bad", "build failed");
}

Html facts(const Inspection& inspection, const Config& config) {
  Html list;
  for (const auto& [label, value] : summary_of(inspection, config)) {
    const bool is_fault = label == "problem" || label == "failure";
    list += tag("div", is_fault ? "fault" : "", tag("dt", label) + tag("dd", value));
  }
  return tag("dl", list);
}

Html coverage_grid(const CoverageTable& coverage) {
  Html rows;
  for (const CoverageTable::Row& row : coverage.rows) {
    Html cells = tag("td", "path", row.name);
    for (const CoverageCell& cell : row.cells)
      cells += tag("td", tag("span", "cell " + to_string(cell.state), to_text(cell)));
    rows += tag("tr", cells);
  }
  std::vector<std::string> headings = {"Library"};
  headings.insert(headings.end(), coverage.gpus.begin(), coverage.gpus.end());
  return table(headings, rows);
}

Html reasons(const Inspection& inspection) {
  if (!inspection.record || inspection.record->added_files.empty()) return {};
  Html rows;
  for (const RecordedFile& file : inspection.record->added_files)
    rows +=
        tag("tr", tag("td", "path", file.path) + tag("td", file.reason) + tag("td", "path", file.wanted_by));
  const std::string heading =
      fmt::format("Why each of the {} added files is here", inspection.record->added_files.size());
  return tag("details", tag("summary", heading) + table({"File", "Reason", "Wanted by"}, rows));
}

Html check_row(const Check& check) {
  Html details = check.summary;
  for (const auto& [name, value] : check.metrics) details += tag("div", fmt::format("{} = {}", name, value));
  for (const Diagnostic& finding : check.findings) details += tag("pre", to_text(finding));
  return tag("tr", tag("td", to_string(check.level)) + tag("td", check.name()) +
                       tag("td", badge(check.outcome, "")) + tag("td", "wide", details) +
                       tag("td", fmt::format("{:.2f} s", check.seconds)));
}

// The newest run comes first, and is the only one that is unfolded.
Html checks(const std::vector<Evidence>& runs) {
  Html all;
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    Html rows;
    for (const Check& check : run->checks) rows += check_row(check);
    const std::string time = replace_all(run->time.substr(0, run->time.find('.')), "T", " ") + " UTC ";
    all +=
        Html::element("details", run == runs.rbegin() ? Html::Attributes{{"open", ""}} : Html::Attributes{},
                      tag("summary", time + level_badges(*run)) +
                          table({"Level", "Check", "Outcome", "Details", "Time"}, rows));
  }
  return all;
}

Html article(const Inspection& inspection, const std::string& id, const Config& config) {
  const CoverageTable covered = coverage_table(inspection, config);
  return Html::element(
      "article", {{"id", id}},
      tag("header", tag("h2", inspection.file) + tag("div", latest_result(inspection))) +
          facts(inspection, config) +
          panel("Where the bytes go", treemap(inspection.package, covered.gpus, config.rules)) +
          panel("GPU coverage", coverage_grid(covered)) +
          panel("Dependencies", dependency_graph(inspection) + reasons(inspection)) +
          panel("Checks", checks(inspection.evidence)) +
          tag("footer", inspection.sha256.empty() ? "" : "SHA-256 " + inspection.sha256));
}

}  // namespace

std::string html_report(const std::string& title, const std::vector<Inspection>& inspections,
                        const Config& config) {
  Html contents;
  Html articles;
  for (const Inspection& inspection : inspections) {
    const std::string id = fmt::format("package-{}", &inspection - inspections.data() + 1);
    contents += tag("tr", tag("td", "path", Html::element("a", {{"href", "#" + id}}, inspection.file)) +
                              tag("td", format_size(inspection.size)) + tag("td", latest_result(inspection)));
    articles += article(inspection, id, config);
  }
  Html body = tag("h1", tag("b", "rockpack") + " " + title);
  if (inspections.size() > 1) body += tag("nav", table({"Package", "Size", "Latest results"}, contents));
  return html_page(title, style_sheet, body + articles);
}

}  // namespace rockpack
