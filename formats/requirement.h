// A Requires-Dist line (PEP 508): name[extras] specifiers ; marker
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/version.h"

namespace rockpack {

struct Requirement {
  std::string name;  // As written: compare through normalize_project_name().
  std::vector<std::string> extras;
  std::vector<Specifier> specifiers;
  std::string url;     // For "name @ url".
  std::string marker;  // What follows the semicolon; empty if there is none.
};

// Throws, quoting the text, if it is malformed.
Requirement parse_requirement(std::string_view text);
std::string to_string(const Requirement& requirement);

// The machine for which markers are evaluated. It is always CPython on Linux.
struct MarkerEnvironment {
  std::string python_version = "3.11";  // Or with its third number.
  std::string machine = "x86_64";
  std::vector<std::string> extras;  // Those that were asked for.
};

// True if it has no marker, or the marker holds.
bool applies(const Requirement& requirement, const MarkerEnvironment& environment);

// Whether the requirement rules out this version of `project`: it names the project, its marker holds, and it
// does not allow the version. A requirement by URL states a version only if the URL names a wheel.
bool refuses(const Requirement& requirement, const std::string& project, const Version& version,
             const MarkerEnvironment& environment);

}  // namespace rockpack
