// The flags that the commands on channels share.
#pragma once

#include "core/channel/channel.h"
#include "core/channel/release_query.h"
#include "core/cli/project.h"

namespace rockpack {

inline constexpr const char* default_channel = "channel";

Flag to_flag();
Flag from_flag();
Flag trust_flag();
Flag dry_run_flag();
Flag release_gpu_flag();
Operand release_operand();
// --waive and --supersede.
std::vector<Flag> gate_flags();
// Those and --key.
std::vector<Flag> publish_flags();

// The config's channel of that name or address; else one that asks for everything.
ChannelConfig find_channel(const std::string& name_or_url, const Config& config);
std::shared_ptr<const Store> open_source(const Arguments& arguments, const Config& config,
                                         Reporter& reporter);
GatePolicy read_gate_policy(const std::string& channel, const Arguments& arguments, const Config& config);
// Reads the key and the credentials, and takes the secrets out of the environment.
Destination open_destination(const std::string& channel, const Arguments& arguments, const Config& config,
                             Reporter& reporter);
std::vector<PublicKey> read_trust(const Arguments& arguments);
ReleaseQuery read_release(const Arguments& arguments, const Config& config);

}  // namespace rockpack
