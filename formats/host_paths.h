// Absolute paths in a package's files, and which of them another machine can have.
#pragma once

#include <string>
#include <string_view>

namespace rockpack {

// Every host has its own of these.
bool is_system_path(const std::string& path);
// Those, and the places where an administrator installs software: /opt and /usr/local.
bool is_install_path(const std::string& path);

// The program that the #! line at the start of a script names, or "".
std::string interpreter_of(std::string_view script);

}  // namespace rockpack
