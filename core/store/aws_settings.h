// The AWS_* variables and the profiles of ~/.aws. Nothing here asks a network service for credentials.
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
  std::string credential_process;  // Set if the credentials came from it.
};

bool is_region_name(const std::string& text);
AwsSettings read_aws_settings(Reporter& reporter);
AwsCredentials run_credential_process(const std::string& command, Reporter& reporter);

// Without a final slash.
std::string bucket_url(const AwsSettings& settings, const std::string& bucket);

}  // namespace rockpack
