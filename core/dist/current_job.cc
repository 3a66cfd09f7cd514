#include "core/dist/current_job.h"

#include <fmt/core.h>

#include "base/process.h"

namespace rockpack {

BuildJob current_job() {
  const auto github = [](const std::string& name) { return environment_variable("GITHUB_" + name); };
  const std::string server = github("SERVER_URL");
  if (server.empty() || github("WORKFLOW_REF").empty()) return {};
  const std::string repository = server + "/" + github("REPOSITORY");
  const auto suffix = [](const char* mark, const std::string& value) {
    return value.empty() ? "" : mark + value;
  };
  return {.builder = server + "/" + github("WORKFLOW_REF"),
          .invocation = fmt::format("{}/actions/runs/{}{}", repository, github("RUN_ID"),
                                    suffix("/attempts/", github("RUN_ATTEMPT"))),
          .source = "git+" + repository + suffix("@", github("REF")),
          .commit = github("SHA")};
}

}  // namespace rockpack
