// Results go to stdout and everything else to stderr. Control characters in what is printed are escaped,
// so that a file's name cannot drive the terminal or a CI log.
#pragma once

#include "core/cli/command.h"
#include "formats/json_fwd.h"

namespace rockpack {

using Table = std::vector<std::vector<std::string>>;

void print_result(const std::string& line);
// Prints aligned columns. The first row is the heading.
void print_table(Table cells);
// A table with no rows is printed as an empty line.
void print_tables(const std::vector<Table>& tables);
void print_json(const Json& value);
// `document` is a whole JSON document, with its final newline.
void print_json_text(const std::string& document);
// With --json it prints `json`, and otherwise the lines.
void print_report(const Arguments& arguments, const Json& json, const std::vector<std::string>& lines);
bool has_printed_json();
// Throws if any result could not be written.
void flush_results();

void print_progress(const std::string& line);
void print_diagnostic(const Diagnostic& diagnostic);
void print_diagnostics(const std::vector<Diagnostic>& diagnostics);

class ConsoleReporter : public Reporter {
 public:
  void show_details() { shows_details_ = true; }

  void diagnostic(const Diagnostic& diagnostic) override { print_diagnostic(diagnostic); }
  void status(const std::string& line) override { print_progress(line); }
  void detail(const std::string& line) override;
  // Draws a bar if stderr is a terminal, and otherwise shows nothing.
  std::function<void(uint64_t)> progress(const std::string& label, uint64_t total_bytes) override;

 private:
  bool shows_details_ = false;
};

}  // namespace rockpack
