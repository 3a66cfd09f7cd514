// The text and JSON output of `rockpack diff`. The table shows only the first changes of each kind, and the
// JSON has them all.
#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "core/report/comparison.h"
#include "formats/json.h"

namespace rockpack {
namespace {

constexpr size_t most_rows = 20;  // For each kind of change in one package.

uint64_t distance_of(const Change<uint64_t>& change) {
  const uint64_t before = change.before.value_or(0);
  const uint64_t after = change.after.value_or(0);
  return std::max(before, after) - std::min(before, after);
}

std::vector<std::string> size_row(const char* what, const Change<uint64_t>& change) {
  const auto shown = [](std::optional<uint64_t> size) { return size ? format_size(*size) : "-"; };
  std::string note = !change.before ? "new" : !change.after ? "gone" : "other bytes";
  if (change.before && change.after && change.before != change.after) {
    note = (change.after > change.before ? "+" : "-") + format_size(distance_of(change));
    if (*change.before != 0)
      note +=
          fmt::format(" ({:+.1f}%)",
                      100 * (static_cast<double>(*change.after) / static_cast<double>(*change.before) - 1));
  }
  return {what, change.name, shown(change.before), shown(change.after), note};
}

Table with_few_rows(const char* what, Table rows) {
  if (rows.size() <= most_rows) return rows;
  const size_t more = rows.size() - most_rows;
  rows.resize(most_rows);
  rows.push_back({what, fmt::format("and {} more", more), "", "", ""});
  return rows;
}

// What is new or gone comes first, and then the largest change.
Table size_rows(const char* what, std::vector<Change<uint64_t>> changes) {
  std::ranges::stable_sort(changes, std::greater(), [](const Change<uint64_t>& each) {
    return std::pair(!each.before || !each.after, distance_of(each));
  });
  Table rows;
  for (const Change<uint64_t>& change : changes) rows.push_back(size_row(what, change));
  return with_few_rows(what, rows);
}

Table text_rows(const char* what, const std::vector<Change<std::string>>& changes) {
  Table rows;
  for (const auto& [name, before, after] : changes) {
    if (before != after)
      rows.push_back({what, name, before.value_or("-"), after.value_or("-"),
                      !before  ? "new"
                      : !after ? "gone"
                               : ""});
  }
  return with_few_rows(what, rows);
}

// Each row has five cells: the kind of thing, its name, its old value, its new value and a note.
Table rows_of(const Comparison& comparison) {
  if (comparison.before == nullptr)
    return {size_row("size", {"packed", std::nullopt, comparison.after->size})};
  if (comparison.after == nullptr)
    return {size_row("size", {"packed", comparison.before->size, std::nullopt})};
  const Package& before = comparison.before->package;
  const Package& after = comparison.after->package;
  std::vector<Change<uint64_t>> totals{{"packed", comparison.before->size, comparison.after->size},
                                       {"installed", before.installed_size(), after.installed_size()}};
  std::erase_if(totals, [](const Change<uint64_t>& each) { return each.before == each.after; });
  std::vector<Change<std::string>> gpus;
  for (const std::string& gpu : comparison.lost_gpus) gpus.push_back({gpu, "covered", std::nullopt});
  for (const std::string& gpu : comparison.new_gpus) gpus.push_back({gpu, std::nullopt, "covered"});
  std::vector<Change<std::string>> symbols;
  for (const auto& [library, names] : comparison.lost_symbols)
    for (const std::string& name : names)
      symbols.push_back({name, "in " + fs::path(library).filename().string(), std::nullopt});
  std::vector<Change<uint64_t>> code;
  for (const auto& [library, changes] : comparison.device_code)
    for (const Change<uint64_t>& each : changes)
      code.push_back({library + " for " + each.name, each.before, each.after});

  Table rows = size_rows("size", totals);
  append(rows, text_rows("tag", {{"platform", describe(before.platform), describe(after.platform)},
                                 {"python", before.python.text, after.python.text}}));
  append(rows, text_rows("GPU", gpus));
  append(rows, text_rows("requires", comparison.requirements));
  append(rows, text_rows("bundles", comparison.bundled));
  append(rows, text_rows("symbol", symbols));
  append(rows, size_rows("GPU code", code));
  append(rows, size_rows("file", comparison.files));
  return rows;
}

std::string title_of(const Comparison& comparison) {
  if (comparison.before == nullptr) return comparison.after->file + " is new";
  if (comparison.after == nullptr) return comparison.before->file + " is gone";
  return comparison.before->file + " -> " + comparison.after->file;
}

Json side_json(const Inspection* inspection) {
  if (inspection == nullptr) return nullptr;
  const Package& package = inspection->package;
  return {{"file", inspection->file},          {"name", package.name},
          {"version", package.version},        {"format", package.format},
          {"platform", package.platform.text}, {"glibc", package.platform.glibc()},
          {"python", package.python.text},     {"sha256", inspection->sha256},
          {"size", inspection->size},          {"installed_size", package.installed_size()}};
}

template <class Value>
Json changes_json(const std::vector<Change<Value>>& changes) {
  const auto side = [](const std::optional<Value>& value) { return value ? Json(*value) : Json(); };
  Json list = Json::array();
  for (const Change<Value>& change : changes)
    list.push_back({{"name", change.name}, {"old", side(change.before)}, {"new", side(change.after)}});
  return list;
}

}  // namespace

std::vector<Table> text_report(const std::vector<Comparison>& comparisons) {
  std::vector<Table> tables;
  for (const Comparison& comparison : comparisons) {
    if (!tables.empty()) tables.emplace_back();
    Table rows = rows_of(comparison);
    tables.push_back({{title_of(comparison) + (rows.empty() ? ": nothing has changed" : "")}});
    if (rows.empty()) continue;
    rows.insert(rows.begin(), {"what", "name", "old", "new", "change"});
    tables.push_back(rows);
  }
  return tables;
}

std::string json_report(const std::vector<Comparison>& comparisons) {
  Json packages = Json::array();
  for (const Comparison& comparison : comparisons) {
    Json device_code = Json::object();
    for (const auto& [library, changes] : comparison.device_code)
      device_code[library] = changes_json(changes);
    packages.push_back({{"old", side_json(comparison.before)},
                        {"new", side_json(comparison.after)},
                        {"files", changes_json(comparison.files)},
                        {"device_code", device_code},
                        {"lost_gpus", comparison.lost_gpus},
                        {"new_gpus", comparison.new_gpus},
                        {"bundled", changes_json(comparison.bundled)},
                        {"requirements", changes_json(comparison.requirements)},
                        {"lost_symbols", comparison.lost_symbols},
                        {"title", title_of(comparison)},
                        {"rows", rows_of(comparison)}});
  }
  return to_json_text(Json{{"packages", packages}});
}

}  // namespace rockpack
