// Results go to stdout and everything else to stderr. Control characters in what is printed are escaped,
// so that a file's name cannot drive the terminal or a CI log.
#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "base/error.h"

namespace rockpack {

void print_result(const std::string& line);
// Aligned columns. The first row is the heading.
void print_table(const std::vector<std::vector<std::string>>& rows);
void print_json(const nlohmann::json& value);
// A whole JSON document, with its final newline.
void print_json_text(const std::string& document);
bool has_printed_json();
// Throws if any result could not be written.
void flush_results();

void print_progress(const std::string& line);
void print_diagnostic(const Diagnostic& diagnostic);
void print_diagnostics(const std::vector<Diagnostic>& diagnostics);

// Draws only on a terminal, and clears its line when it ends.
class ProgressBar {
 public:
  ProgressBar(std::string label, uint64_t total_bytes);
  ~ProgressBar();
  // From any thread.
  void advance(uint64_t bytes);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rockpack
