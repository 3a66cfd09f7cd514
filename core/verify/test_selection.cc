#include "core/verify/test_selection.h"

#include <algorithm>

#include "base/text.h"
#include "formats/wheel_file.h"

namespace rockpack {

std::vector<TestConfig> tests_for(const ArtifactRecord& record, const std::vector<ArtifactRecord>& dist,
                                  const Config& config) {
  const bool serves_others =
      record.role != Role::application && std::ranges::any_of(dist, [&](const ArtifactRecord& other) {
        return other.role == Role::application && std::ranges::count(other.sibling_files, record.file) > 0;
      });
  const auto names_it = [&](const std::string& glob) {
    return matches_glob(normalize_project_name(glob), normalize_project_name(record.name));
  };
  std::vector<TestConfig> tests;
  for (const TestConfig& test : config.verify.tests)
    if (test.packages.empty() ? !serves_others : std::ranges::any_of(test.packages, names_it))
      tests.push_back(test);
  return tests;
}

std::string check_name(const TestConfig& test) {
  return "test: " + (test.name.empty() ? join(test.run, " ") : test.name);
}

}  // namespace rockpack
