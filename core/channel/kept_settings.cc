#include "core/channel/kept_settings.h"

#include <fmt/core.h>

#include "base/text.h"

namespace rockpack {
namespace {

// Whether the job's config has this channel. Any other channel has no name, and the default policy.
bool is_configured(const ChannelConfig& channel) { return !channel.name.empty(); }

// Makes each key of `policy` at least as strict as in `other`. Returns the keys that changed, as a config
// would spell them.
std::vector<std::string> tighten(ChannelConfig& policy, const ChannelConfig& other) {
  std::vector<std::string> changed;
  const auto take = [&](bool is_stricter, auto ChannelConfig::* key, const std::string& text) {
    if (!is_stricter) return;
    policy.*key = other.*key;
    changed.push_back(text);
  };
  take(other.require > policy.require, &ChannelConfig::require, "require: " + to_string(other.require));
  take(policy.accept_emulated && !other.accept_emulated, &ChannelConfig::accept_emulated,
       "accept_emulated: false");
  take(other.every_family_member && !policy.every_family_member, &ChannelConfig::every_family_member,
       "every_family_member: true");
  take(other.max_growth && (!policy.max_growth || other.max_growth < policy.max_growth),
       &ChannelConfig::max_growth, fmt::format("max_growth: {:g}%", other.max_growth.value_or(0) * 100));
  take(other.keep_gpus && !policy.keep_gpus, &ChannelConfig::keep_gpus, "keep_gpus: true");
  return changed;
}

}  // namespace

std::shared_ptr<const Store> open_for_writing(const ChannelConfig& config, ChannelSettings& kept,
                                              Reporter& reporter) {
  const std::shared_ptr<Store> store = open_store(config.url, reporter);
  store->check_writable();
  kept = Catalog(*store).settings();
  if (const std::string acl = config.acl.empty() ? kept.acl : config.acl; acl != "none") store->use_acl(acl);
  return store;
}

ChannelConfig with_kept_policy(ChannelConfig config, const ChannelSettings& kept, Reporter& reporter) {
  const std::vector<std::string> stricter =
      kept.policy ? tighten(config, *kept.policy) : std::vector<std::string>();
  if (stricter.empty()) return config;
  const std::string message =
      "the channel has kept a stricter policy, which applies: " + join(stricter, ", ");
  if (is_configured(config)) {
    reporter.warning(
        {.message = message, .help = "to replace it with the config's, give --weaken-policy once"});
  } else {
    reporter.detail(message);
  }
  return config;
}

void keep_settings(const Destination& destination, const std::vector<std::string>& new_names) {
  const ChannelConfig& config = destination.policy.channel;
  const auto change = [&](ChannelSettings& settings) {
    if (!settings.is_for_bucket) settings.is_for_bucket = destination.store->is_bucket();
    if (!is_configured(config)) return;
    ChannelConfig policy = config;
    // Another job may have made it stricter since this one began.
    if (settings.policy && !destination.weakens_policy) tighten(policy, *settings.policy);
    settings.policy = policy;
    if (!config.public_url.empty()) settings.public_url = config.public_url;
    if (!config.acl.empty()) settings.acl = config.acl;
  };
  Catalog(*destination.store).edit_settings(change, new_names);
}

}  // namespace rockpack
