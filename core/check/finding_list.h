// The static checks one by one, and how they report.
#pragma once

#include "core/check/simulated_install.h"

namespace rockpack {

class FindingList {
 public:
  void error(std::string message, std::vector<std::string> notes, std::string help);
  void warning(std::string message, std::vector<std::string> notes, std::string help);
  // An error, unless this machine lacks a dependency that might put it right. The check is then not run.
  void error_unless_absent(const SimulatedInstall& install, std::string message,
                           std::vector<std::string> notes, std::string help);

  // `covered` is the summary if it passed.
  Check finish(std::string covered) const;

 private:
  std::vector<Diagnostic> all_;
  std::string why_not_run_;
};

Check check_libraries(const SimulatedInstall& install);
Check check_opened_by_name(const SimulatedInstall& install);
Check check_symbols(const SimulatedInstall& install);
Check check_data(const SimulatedInstall& install);
Check check_coverage(const SimulatedInstall& install);
// The part of it that is about the libraries of dependencies.
void check_dependency_coverage(const SimulatedInstall& install, const std::vector<std::string>& targets,
                               FindingList& findings);
Check check_code_objects(const SimulatedInstall& install);
Check check_hip_headers(const SimulatedInstall& install);
Check check_one_runtime(const SimulatedInstall& install);
Check check_cmake_dependencies(const SimulatedInstall& install);
Check check_rpaths(const SimulatedInstall& install);
Check check_stacks(const SimulatedInstall& install);
Check check_platform(const SimulatedInstall& install);
Check check_build_paths(const SimulatedInstall& install);
Check check_file_list(const SimulatedInstall& install);

}  // namespace rockpack
