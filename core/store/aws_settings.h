// Reads the AWS_* variables and the profiles in ~/.aws, where a variable beats the profile. Nothing here asks
// a network service for credentials: instance metadata, roles and SSO are left to the AWS CLI, which a
// profile can run as its credential_process.
#pragma once

#include <ctime>
#include <optional>
#include <string>

#include "base/content.h"
#include "base/reporter.h"

namespace rockpack {

struct AwsCredentials {
  std::string access_key;  // Empty for anonymous access.
  std::string secret_key;
  std::string session_token;
  std::optional<time_t> expiry;
};

struct AwsSettings {
  std::string region;
  std::string endpoint;    // Empty for Amazon's.
  std::string addressing;  // "path", "virtual" or "auto".
  fs::path ca_bundle;
  AwsCredentials credentials;
  std::string credential_process;  // Set if the credentials came from it, so that it can renew them.
};

bool is_region_name(const std::string& text);
AwsSettings read_aws_settings(Reporter& reporter);
AwsCredentials run_credential_process(const std::string& command, Reporter& reporter);

// The bucket's address, without a final slash. With `auto` addressing, the bucket goes into the host name on
// Amazon and into the path on other servers.
std::string bucket_url(const AwsSettings& settings, const std::string& bucket);

}  // namespace rockpack
