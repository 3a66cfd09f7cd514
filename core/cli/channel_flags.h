// What the commands on channels share: their flags, and the report of a release.
#pragma once

#include "core/channel/channel.h"
#include "core/channel/release_query.h"
#include "core/cli/command.h"
#include "core/cli/project.h"
#include "formats/json_fwd.h"

namespace rockpack {

inline constexpr const char* default_channel = "channel";

inline const Flag from_flag{.names = "--from",
                            .value = "URL",
                            .help = "The channel that has it, by address or by its name in the config",
                            .required = true};
inline const Flag trust_flag{.names = "--trust",
                             .value = "FILE",
                             .help = "A public key whose signatures are trusted",
                             .repeatable = true};
inline const Flag dry_run_flag{.names = "--dry-run", .help = "Say what would be done, and change nothing"};
inline const Flag weaken_policy_flag{
    .names = "--weaken-policy",
    .help = "Let the config's policy replace a stricter one that the channel has kept"};
inline const Flag release_gpu_flag{
    .names = "--gpu", .value = "LIST", .help = "Only the builds for these GPUs", .repeatable = true};
inline const Operand release_operand{.name = "RELEASE",
                                     .help = "NAME==VERSION, or VERSION for every package that has it"};
// --waive and --supersede.
std::vector<Flag> gate_flags();
// Those, --key and --weaken-policy.
std::vector<Flag> publish_flags();

// The config's channel of that name or address; else one that asks for everything.
ChannelConfig find_channel(const std::string& name_or_url, const Config& config);
std::shared_ptr<const Store> open_source(const Arguments& arguments, const Config& config,
                                         Reporter& reporter);
GatePolicy read_gate_policy(const std::string& channel, const Arguments& arguments, const Config& config);
// To write to it, under the policy that it has kept. This reads the credentials.
Destination open_channel(const std::string& channel, const Arguments& arguments, const Config& config,
                         Reporter& reporter);
// The same for --from, in a command that has no gate.
std::shared_ptr<const Store> open_source_for_writing(const Arguments& arguments, const Config& config,
                                                     Reporter& reporter);
// The same with the key.
Destination open_destination(const std::string& channel, const Arguments& arguments, const Config& config,
                             Reporter& reporter);
ReleaseQuery read_release(const Arguments& arguments, const Config& config);

// The gate's verdicts on a release, as a table or as JSON.
// A row for each package and GPU. `destination.store` is null for `status`. Given `json`, it puts the report
// there instead of printing it.
ExitCode report_release(const std::vector<PublishedPackage>& packages, const Destination& destination,
                        Json* json);
// The same, printed as a table or as JSON.
ExitCode report_release(const std::vector<PublishedPackage>& packages, const Destination& destination,
                        const Arguments& arguments);

}  // namespace rockpack
