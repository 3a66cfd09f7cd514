// The static checks one by one, and how they report.
#pragma once

#include "core/verify/static_world.h"

namespace rockpack {

class Findings {
 public:
  void error(std::string message, std::vector<std::string> notes, std::string help);
  void warning(std::string message, std::vector<std::string> notes, std::string help);
  // What would be an error, unless a dependency that this machine lacks puts it right. The check is then
  // not run, rather than failed or passed.
  void error_unless_absent(const StaticWorld& world, std::string message, std::vector<std::string> notes,
                           std::string help);

  // `covered` is the summary if it passed.
  Check finish(std::string covered) const;

 private:
  std::vector<Diagnostic> all_;
  std::string why_not_run_;
};

// "1 file", "2 files"
std::string count_of(size_t count, const std::string& one, const std::string& many = "");

Check check_libraries(const StaticWorld& world);
Check check_opened_by_name(const StaticWorld& world);
Check check_symbols(const StaticWorld& world);
Check check_coverage(const StaticWorld& world);
Check check_code_objects(const StaticWorld& world);
Check check_hip_headers(const StaticWorld& world);
Check check_one_runtime(const StaticWorld& world);
Check check_rpaths(const StaticWorld& world);
Check check_stacks(const StaticWorld& world);
Check check_platform(const StaticWorld& world);
Check check_build_paths(const StaticWorld& world);
Check check_file_list(const StaticWorld& world);

}  // namespace rockpack
