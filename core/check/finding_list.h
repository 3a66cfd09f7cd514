// Declares each static check, and the list in which a check collects its errors and warnings.
#pragma once

#include "core/check/simulated_install.h"

namespace rockpack {

class FindingList {
 public:
  FindingList(CheckKind kind, const Terms& terms) : check_{.id = {kind}}, terms_(terms) {}

  void error(std::string message, std::vector<std::string> notes, std::string help);
  void warning(std::string message, std::vector<std::string> notes, std::string help);
  // An error, unless `waive_static` names this check and one of the files.
  void error_unless_waived(const std::vector<std::string>& files, std::string message,
                           std::vector<std::string> notes, const std::string& help);
  // An error if `suppliers` is empty. Otherwise it names requirements that are not installed here and that
  // might supply what is missing. The finding is then a warning, and the check counts as not run.
  void error_unless_supplied(const std::vector<std::string>& suppliers, std::string message,
                             std::vector<std::string> notes, std::string help);

  // Adds a warning, and makes the check count as not run. An error still makes it fail.
  void cannot_judge(std::string message, std::string help);

  // Works out the outcome. `covered` becomes the summary if the check has passed.
  Check finish(const std::string& covered);

 private:
  Check check_;
  const Terms& terms_;
  std::vector<std::string> absent_;
  std::string unjudged_;
  std::vector<std::string> waived_;
};

// A check returns a few words on what it looked at, which are its summary if it passes.
using StaticCheck = std::string(const SimulatedInstall& install, FindingList& findings);

StaticCheck check_libraries, check_opened_by_name, check_symbols, check_data, check_coverage,
    check_code_objects, check_hip_headers, check_one_runtime, check_cmake_dependencies, check_rpaths,
    check_stacks, check_platform, check_build_paths, check_file_list;

// The part of the platform check that is about extension modules.
void check_python_tags(const SimulatedInstall& install, FindingList& findings);

// The part of the coverage check that is about the libraries of dependencies.
void check_dependency_coverage(const SimulatedInstall& install, const std::vector<std::string>& targets,
                               FindingList& findings);

}  // namespace rockpack
