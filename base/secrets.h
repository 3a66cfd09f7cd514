// Secrets arrive in environment variables, and must not travel on to tests, probes or installers.
#pragma once

#include <string>

namespace rockpack {

inline constexpr const char* key_variable = "ROCKPACK_KEY";
inline constexpr const char* passphrase_variable = "ROCKPACK_KEY_PASSPHRASE";
inline constexpr const char* aws_key_variables[] = {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY",
                                                    "AWS_SESSION_TOKEN"};

// Returns the variable's value, or "", and removes it from the environment so that no child inherits it.
// Later calls return the remembered value. Changing the environment is not thread-safe, so make the first
// call before any thread starts.
std::string take_secret(const std::string& variable);

// Takes the signing key, its passphrase and the AWS keys.
void take_known_secrets();

}  // namespace rockpack
