#include "base/text.h"
#include "core/report/coverage_table.h"
#include "core/report/report.h"
#include "core/support/console.h"

namespace rockpack {
namespace {

using Table = std::vector<std::vector<std::string>>;

void print_section(const Table& table) {
  if (table.size() < 2) return;
  print_result("");
  print_table(table);
}

Table largest_files(const Package& package) {
  constexpr size_t shown = 10;
  Table table = {{"LARGEST FILES", "SIZE"}};
  for (const PackageFile* file : files_by_size(package)) {
    if (table.size() > shown || package.format.empty()) break;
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
  Table table = {{"VERIFIED", "STATIC", "LOAD", "GPU", "DEVICE"}};
  for (const Evidence& run : runs) {
    table.push_back({run.time.substr(0, run.time.find('.'))});
    for (const Level level : {Level::static_checks, Level::load, Level::gpu})
      table.back().push_back(to_string(outcome_of(run, level)));
    table.back().push_back(describe_device(run));
  }
  return table;
}

}  // namespace

void print_report(const std::vector<Inspection>& inspections, const Config& config) {
  for (const Inspection& inspection : inspections) {
    if (&inspection != inspections.data()) print_result("");
    print_table({{inspection.file}});
    Table facts;
    for (const auto& [label, value] : summary_of(inspection, config.rules))
      facts.push_back({"  " + label, value});
    print_table(facts);
    print_section(largest_files(inspection.package));
    print_section(coverage(coverage_table(inspection, config)));
    print_section(verifications(inspection.evidence));
  }
}

}  // namespace rockpack
