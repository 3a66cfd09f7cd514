// Absolute paths in a package's files, and which of them another machine can have.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace rockpack {

// Every host has its own of these.
bool is_system_path(const std::string& path);
// Those, and the places where an administrator installs software: /opt and /usr/local.
bool is_install_path(const std::string& path);

// Puts `root` in place of each of `prefixes` that starts a path. The host has files under /usr/local too, so
// there `is_packaged` decides, from the rest of the path.
std::string replace_prefixes(std::string text, std::vector<std::string> prefixes, const std::string& root,
                             const std::function<bool(const std::string&)>& is_packaged);

// The program that the #! line at the start of a script names, or "".
std::string interpreter_of(std::string_view script);

}  // namespace rockpack
