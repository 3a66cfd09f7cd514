// Absolute paths in a package's files, and which of them can be expected to exist on another machine.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace rockpack {

// Whether the path belongs to the operating system, such as /usr/bin or /etc, so that every system has its
// own.
bool is_system_path(const std::string& path);
// Whether it is a system path, or lies where an administrator installs software: /opt and /usr/local.
bool is_install_path(const std::string& path);

// Replaces each of `prefixes` with `root`, wherever it is the start of a path in `text`. The prefix
// /usr/local is special, since the system has files there too. A path under it is replaced only if
// `is_packaged` accepts the rest of the path.
std::string replace_prefixes(std::string text, std::vector<std::string> prefixes, const std::string& root,
                             const std::function<bool(const std::string&)>& is_packaged);

// The program that the #! line at the start of a script names, or "".
std::string interpreter_of(std::string_view script);

}  // namespace rockpack
