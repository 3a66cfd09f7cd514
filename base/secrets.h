// Secrets arrive in environment variables, and must not travel on to tests, probes or installers.
#pragma once

#include <string>

namespace rockpack {

inline constexpr const char* key_variable = "ROCKPACK_KEY";
inline constexpr const char* passphrase_variable = "ROCKPACK_KEY_PASSPHRASE";
inline constexpr const char* aws_key_variables[] = {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY",
                                                    "AWS_SESSION_TOKEN"};

// The variable's value, or "". The first call takes it out of the environment, so make it before any
// thread starts.
std::string take_secret(const std::string& variable);

// Takes the signing key, its passphrase and the AWS keys.
void take_known_secrets();

}  // namespace rockpack
