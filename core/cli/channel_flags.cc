#include "core/cli/channel_flags.h"

#include <fmt/core.h>

#include "base/secrets.h"
#include "base/text.h"
#include "core/channel/kept_settings.h"
#include "core/rocm/gpus.h"

namespace rockpack {
namespace {

// Returns a form of the address for comparing. Without it, another spelling of a channel's address, such as
// one with a final slash, would miss the policy that the config gives that channel.
std::string normal_address(const std::string& url) {
  const std::string address = url.starts_with("file://") ? url.substr(url.find("://") + 3) : url;
  const bool is_folder = address.find("://") == std::string::npos;
  return join(split(is_folder ? fs::weakly_canonical(fs::absolute(address)).string() : address, "/"), "/");
}

// Reads each GPU=REASON of --waive or --supersede. In place of a GPU, --waive also takes test:NAME and
// growth.
Reasons read_reasons(const Arguments& arguments, const std::string& flag, const Rules& rules) {
  const std::string test_prefix = to_string(Excused{Excused::Kind::test});
  const Excused growth{Excused::Kind::growth};
  Reasons reasons;
  for (const std::string& word : arguments.values(flag)) {
    const size_t equals = word.find('=');
    const std::string reason(equals == std::string::npos ? ""
                                                         : trim(std::string_view(word).substr(equals + 1)));
    if (equals == 0 || reason.empty()) {
      throw wrong_usage(fmt::format("{} takes GPU=REASON, and got '{}'", flag, word),
                        fmt::format("write, for example, {} gfx942=\"the runner is being repaired\"", flag));
    }
    if (flag == "--waive" && word.starts_with(test_prefix)) {
      reasons[{Excused::Kind::test, std::string(trim(word.substr(0, equals).substr(test_prefix.size())))}] =
          reason;
      continue;
    }
    for (const std::string& gpu : split(to_lower(word.substr(0, equals)), ",")) {
      if (flag == "--waive" && gpu == to_string(growth)) {
        reasons[growth] = reason;
      } else if (gpu == GpuSpec::any().name || gpu == GpuSpec().name) {
        reasons[{.name = gpu}] = reason;
      } else {
        for (const GpuSpec& spec : parse_gpu_specs({gpu}, rules)) reasons[{.name = spec.name}] = reason;
      }
    }
  }
  return reasons;
}

}  // namespace

std::vector<Flag> gate_flags() {
  return {{.names = "--waive",
           .value = "GPU=REASON",
           .help = "Accept that nothing ran on this GPU, or that the release no longer supports it. In place "
                   "of a GPU, test:NAME accepts a test that was not run, and `growth` a package that grew "
                   "past max_growth. It never covers a failure",
           .repeatable = true},
          {.names = "--supersede",
           .value = "GPU=REASON",
           .help = "Accept a pass that came after a failure on this GPU",
           .repeatable = true}};
}

std::vector<Flag> publish_flags() {
  const Flag key{.names = "--key",
                 .value = "FILE",
                 .help =
                     "Sign with this private key, given as a file, as env://VARIABLE or as a KMS address. "
                     "The default is the text of $ROCKPACK_KEY"};
  return join_flags({{key}, gate_flags(), {weaken_policy_flag}});
}

ChannelConfig find_channel(const std::string& pasted, const Config& config) {
  const std::string name_or_url(trim(pasted));
  for (const ChannelConfig& channel : config.channels) {
    if (channel.name == name_or_url) return channel;
  }
  for (const ChannelConfig& channel : config.channels) {
    if (normal_address(channel.url) == normal_address(name_or_url)) return channel;
  }
  return {.url = name_or_url};
}

std::shared_ptr<const Store> open_source(const Arguments& arguments, const Config& config,
                                         Reporter& reporter) {
  return open_store(find_channel(arguments.text("--from"), config).url, reporter);
}

GatePolicy read_gate_policy(const std::string& channel, const Arguments& arguments, const Config& config) {
  return {find_channel(channel, config), read_reasons(arguments, "--waive", config.rules),
          read_reasons(arguments, "--supersede", config.rules)};
}

Destination open_channel(const std::string& channel, const Arguments& arguments, const Config& config,
                         Reporter& reporter) {
  Destination destination{.policy = read_gate_policy(channel, arguments, config),
                          .dry_run = arguments.has("--dry-run"),
                          .weakens_policy = arguments.has("--weaken-policy")};
  ChannelConfig& own = destination.policy.channel;
  if (destination.weakens_policy && own.name.empty())
    throw wrong_usage("--weaken-policy needs a config that has this channel", "add it under `channels:`");
  ChannelSettings kept;
  destination.store = open_for_writing(own, kept, reporter);
  if (!destination.weakens_policy) own = with_kept_policy(own, kept, reporter);
  return destination;
}

std::shared_ptr<const Store> open_source_for_writing(const Arguments& arguments, const Config& config,
                                                     Reporter& reporter) {
  ChannelSettings kept;
  return open_for_writing(find_channel(arguments.text("--from"), config), kept, reporter);
}

Destination open_destination(const std::string& channel, const Arguments& arguments, const Config& config,
                             Reporter& reporter) {
  // Mistakes in the flags and the key are found before the channel is contacted.
  read_gate_policy(channel, arguments, config);
  std::optional<Signer> signer;
  if (!arguments.has("--dry-run") || arguments.has("--key") || !take_secret(key_variable).empty())
    signer = open_signer(arguments.text("--key"), reporter);
  Destination destination = open_channel(channel, arguments, config, reporter);
  destination.signer = std::move(signer);
  return destination;
}

ReleaseQuery read_release(const Arguments& arguments, const Config& config) {
  ReleaseQuery query = parse_release(arguments.text("RELEASE"));
  for (const GpuSpec& spec : parse_gpu_specs(arguments.values("--gpu"), config.rules)) {
    query.gpus.push_back(spec.name);
    for (const std::string& target : spec.targets) query.processors.push_back(processor_of(target));
  }
  return query;
}

}  // namespace rockpack
