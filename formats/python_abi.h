// Python interpreters, and the sets of them that packages are for.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/wheel_file.h"

namespace rockpack {

// A build of Python 3.
struct PythonVersion {
  int minor = 0;
  bool free_threaded = false;
  std::string implementation = "cpython";  // As sys.implementation names it.

  // "3.13", with or without the GIL.
  std::string number() const;
  // "cp313t"
  std::string abi_tag() const;
  // "lib/python3.13t/site-packages"
  std::string site_packages() const;
  bool operator==(const PythonVersion&) const = default;
};

// Parses text that begins with a version such as "3.11" or "3.13t", and ignores the rest.
std::optional<PythonVersion> parse_python_version(std::string_view text);
// "3.11", "3.13t"
std::string to_string(const PythonVersion& version);
// The version in a path such as lib/python3.13t/site-packages/module.py.
std::optional<PythonVersion> python_in_path(std::string_view path);

// A file of an install prefix that lies under lib/pythonX.Y/site-packages or the like.
struct PythonFile {
  std::optional<PythonVersion> python;  // None in Debian's lib/python3, which all versions share.
  std::string path;                     // Relative to site-packages.
};
std::optional<PythonFile> python_file_at(const std::string& path_in_prefix);
// Whether it lies in the .dist-info that installing this project left in a prefix.
bool is_in_own_dist_info(const std::string& path_in_prefix, const std::string& project);
// The Python that an extension module is for, going by a name such as _core.cpython-313t-x86_64-linux-gnu.so.
std::optional<PythonVersion> python_in_suffix(const std::string& path);

// The set of Pythons that a package works with. Plugins, records and catalogs spell it as one of these:
//   ""           It needs no Python.
//   "any"        Any Python 3.
//   "3.13"       That version, with the GIL.
//   "3.13t"      That version, free-threaded.
//   "3.13[t]"    Either build of that version.
//   ">=3.11"     That version and later ones: abi3, or no native code.
//   ">=3.15t"    The same for free-threaded builds: abi3t.
//   ">=3.15[t]"  Both abi3 and abi3t.
//   "pypy3.11"   Another implementation.
struct PythonAbi {
  enum class Kind { none, any, exact, since };

  std::string text;
  Kind kind = Kind::none;
  int minor = 0;  // The one version, or the oldest.
  bool with_gil = true;
  bool free_threaded = true;
  std::string implementation = "cpython";  // It counts for an exact version only.

  bool accepts(const PythonVersion& version) const;
  // Whether it accepts every Python that `other` does.
  bool includes(const PythonAbi& other) const;
  // None if it names no version.
  std::optional<PythonVersion> oldest() const;
  bool operator==(const PythonAbi& other) const { return text == other.text; }
};

// A range such as ">=3.11" includes free-threaded builds only if the package has no native code. Text that is
// not understood gives a set that accepts no Python.
PythonAbi parse_python_abi(std::string_view text, bool has_native_code = true);
PythonAbi python_abi_of(const WheelName& wheel);

// Whether some interpreter imports NAME<suffix> as NAME, going by the suffix: .abi3.so, .cpython-312-….so.
bool is_interpreter_suffix(const std::string& suffix);
// The first release, and plugins written for it, spelled a free-threaded package "3.13" instead of "3.13t".
// This corrects such a value if one of `names` (the archive's name, or those of its files) is for 3.13t and
// none is for 3.13.
PythonAbi with_free_threading(const PythonAbi& abi, const std::vector<std::string_view>& names);

}  // namespace rockpack
