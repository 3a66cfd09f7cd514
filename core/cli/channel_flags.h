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
                            .help = "The channel, as an address or as its name in the config",
                            .required = true};
inline const Flag trust_flag{.names = "--trust",
                             .value = "FILE",
                             .help = "Accept signatures that this public key verifies",
                             .repeatable = true};
inline const Flag dry_run_flag{.names = "--dry-run", .help = "Say what would be done, and change nothing"};
inline const Flag weaken_policy_flag{
    .names = "--weaken-policy",
    .help = "Let the config's policy replace a stricter one that the channel has kept"};
inline const Flag release_gpu_flag{
    .names = "--gpu", .value = "LIST", .help = "Act only on the builds for these GPUs", .repeatable = true};
inline const Operand release_operand{
    .name = "RELEASE",
    .help = "NAME==VERSION for one package, or VERSION for every package that has that version"};
// --waive and --supersede.
std::vector<Flag> gate_flags();
// The gate's flags, plus --key and --weaken-policy.
std::vector<Flag> publish_flags();

// Returns the config's channel with that name or address. An address that the config lacks gets the default
// policy, which requires the gpu level.
ChannelConfig find_channel(const std::string& name_or_url, const Config& config);
// Opens the channel of --from for reading.
std::shared_ptr<const Store> open_source(const Arguments& arguments, const Config& config,
                                         Reporter& reporter);
GatePolicy read_gate_policy(const std::string& channel, const Arguments& arguments, const Config& config);
// Opens a channel for writing, which reads the credentials. The policy that is stored in the channel applies
// as well as the config's, unless --weaken-policy is given.
Destination open_channel(const std::string& channel, const Arguments& arguments, const Config& config,
                         Reporter& reporter);
// Opens the channel of --from for writing, for a command such as `yank` that does not use the gate.
std::shared_ptr<const Store> open_source_for_writing(const Arguments& arguments, const Config& config,
                                                     Reporter& reporter);
// Does what open_channel does, and also opens the signing key. A dry run may do without a key.
Destination open_destination(const std::string& channel, const Arguments& arguments, const Config& config,
                             Reporter& reporter);
ReleaseQuery read_release(const Arguments& arguments, const Config& config);

// Prints the gate's verdicts on a release as a table, with a row for each package and GPU, and returns the
// exit code. If `json` is not null, the report is put there instead. `destination.store` is null for
// `status`.
ExitCode report_release(const std::vector<PublishedPackage>& packages, const Destination& destination,
                        Json* json);
// Prints the same report, as JSON if --json was given.
ExitCode report_release(const std::vector<PublishedPackage>& packages, const Destination& destination,
                        const Arguments& arguments);

}  // namespace rockpack
