#include "core/cli/error_report.h"

#include <cstdio>

#include "core/cli/console.h"
#include "formats/json.h"

namespace rockpack {

void report_error(const Error& error, bool as_json) {
  print_diagnostics(error.diagnostics());
  if (!as_json || has_printed_json() || std::ferror(stdout)) return;
  Json report = {
      {"exit_code", static_cast<int>(error.code())}, {"errors", Json::array()}, {"warnings", Json::array()}};
  for (const Diagnostic& diagnostic : error.diagnostics()) {
    report[diagnostic.severity == Severity::error ? "errors" : "warnings"].push_back(
        {{"message", diagnostic.message},
         {"notes", diagnostic.notes},
         {"help", diagnostic.help},
         {"excerpt", diagnostic.excerpt}});
  }
  print_json_text(to_json_text(report));
}

}  // namespace rockpack
