#include "core/cli/publish_step.h"

#include "core/channel/release.h"
#include "core/cli/channel_flags.h"
#include "core/cli/channel_report.h"

namespace rockpack {

std::vector<Flag> publish_flags() {
  std::vector<Flag> flags = gate_flags();
  flags.insert(
      flags.begin(),
      {.names = "--key",
       .value = "FILE",
       .help = "The private key that signs, or env://VARIABLE; by default the text of $ROCKPACK_KEY"});
  return flags;
}

std::function<PublishOutcome(const fs::path& dist)> prepare_publishing(const std::string& destination,
                                                                       const Arguments& arguments,
                                                                       const Project& project) {
  return [opened = open_destination(destination, arguments, project.config), project,
          as_json = arguments.has("--json")](const fs::path& dist) {
    const std::vector<Upload> shipments = judge_dist(dist, opened.policy, project.config);
    return report_release(deliver(shipments, opened, project.formats), opened, as_json);
  };
}

}  // namespace rockpack
