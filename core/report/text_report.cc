#include "base/text.h"
#include "core/report/coverage_table.h"
#include "core/report/report.h"

namespace rockpack {
namespace {

Table largest_files(const Package& package) {
  constexpr size_t shown = 10;
  Table table = {{"LARGEST FILES", "SIZE"}};
  if (package.format.empty()) return table;
  for (const PackageFile* file : package.largest_files(shown)) {
    table.push_back({file->archive_path, format_size(file->content.size())});
  }
  return table;
}

Table coverage(const CoverageTable& coverage) {
  Table table = {{"DEVICE CODE"}};
  table[0].insert(table[0].end(), coverage.gpus.begin(), coverage.gpus.end());
  for (const CoverageTable::Row& row : coverage.rows) {
    table.push_back({row.name});
    for (const CoverageCell& cell : row.cells) table.back().push_back(to_text(cell));
  }
  return table;
}

Table verifications(const std::vector<Evidence>& runs) {
  Table table = {{"VERIFIED", "STATIC", "LOAD", "DISPATCH", "GPU", "DEVICE"}};
  for (const Evidence& run : runs) {
    table.push_back({run.time.substr(0, run.time.find('.'))});
    for (const Level level : all_levels) table.back().push_back(to_string(outcome_of(run, level)));
    table.back().push_back(describe(run.device));
  }
  return table;
}

}  // namespace

std::vector<Table> text_report(const std::vector<Inspection>& inspections, const Config& config) {
  std::vector<Table> tables;
  for (const Inspection& inspection : inspections) {
    if (!tables.empty()) tables.emplace_back();
    tables.push_back({{inspection.file}});
    Table facts;
    for (const auto& [label, value] : summary_of(inspection, config)) facts.push_back({"  " + label, value});
    tables.push_back(facts);
    for (const Table& section :
         {largest_files(inspection.package), coverage(coverage_table(inspection, config)),
          verifications(inspection.evidence)}) {
      if (section.size() > 1) tables.insert(tables.end(), {Table(), section});
    }
  }
  return tables;
}

}  // namespace rockpack
