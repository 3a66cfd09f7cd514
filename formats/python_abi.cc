#include "formats/python_abi.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "base/text.h"

namespace rockpack {
namespace {

// Other implementations: how a wheel's Python tag begins for each, and its name in sys.implementation.
constexpr std::pair<std::string_view, std::string_view> other_implementations[] = {{"pp", "pypy"},
                                                                                   {"graalpy", "graalpy"}};

// The number that follows `start`, and the text after it.
std::optional<std::pair<int, std::string_view>> number_after(std::string_view start, std::string_view text) {
  if (!text.starts_with(start)) return std::nullopt;
  text.remove_prefix(start.size());
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || number < 0) return std::nullopt;
  return std::pair(number, std::string_view(end, text.end()));
}

}  // namespace

std::string PythonVersion::number() const { return fmt::format("3.{}", minor); }

std::string PythonVersion::abi_tag() const { return "cp" + replace_all(to_string(*this), ".", ""); }

std::string PythonVersion::site_packages() const {
  return "lib/python" + to_string(*this) + "/site-packages";
}

std::optional<PythonVersion> parse_python_version(std::string_view text) {
  const auto minor = number_after("3.", text);
  if (!minor) return std::nullopt;
  return PythonVersion{.minor = minor->first, .free_threaded = minor->second.starts_with('t')};
}

std::string to_string(const PythonVersion& version) {
  return version.number() + (version.free_threaded ? "t" : "");
}

std::optional<PythonVersion> python_in_path(std::string_view path) {
  constexpr std::string_view start = "python";
  const std::vector<std::string> parts = split(path, "/");
  for (size_t i = 0; i + 1 < parts.size(); ++i) {
    if (parts[i].starts_with(start) && parts[i + 1].ends_with("-packages"))
      return parse_python_version(std::string_view(parts[i]).substr(start.size()));
  }
  return std::nullopt;
}

bool is_in_own_dist_info(const std::string& path_in_prefix, const std::string& project) {
  const std::optional<PythonFile> file = python_file_at(path_in_prefix);
  return file && file->path.substr(0, file->path.find('/')).ends_with(".dist-info") &&
         is_same_project(file->path.substr(0, file->path.find('-')), project);
}

std::optional<PythonFile> python_file_at(const std::string& path_in_prefix) {
  if (path_in_prefix.find("-packages/") == std::string::npos) return std::nullopt;
  std::vector<std::string> parts = split(path_in_prefix, "/");
  if (parts[0] == "local") parts.erase(parts.begin());
  if (parts.size() < 4 || (parts[0] != "lib" && parts[0] != "lib64") || !parts[1].starts_with("python3") ||
      (parts[2] != "site-packages" && parts[2] != "dist-packages")) {
    return std::nullopt;
  }
  return PythonFile{parse_python_version(parts[1].substr(parts[1].find('3'))),
                    join({parts.begin() + 3, parts.end()}, "/")};
}

std::optional<PythonVersion> python_in_suffix(const std::string& path) {
  constexpr std::string_view start = ".cpython-3";
  const size_t at = path.find(start, path.rfind('/') + 1);
  if (at == std::string::npos || !path.ends_with(".so")) return std::nullopt;
  return parse_python_version("3." + path.substr(at + start.size()));
}

bool PythonAbi::accepts(const PythonVersion& version) const {
  if (!(version.free_threaded ? free_threaded : with_gil)) return false;
  return kind == PythonAbi::Kind::exact ? version.minor == minor && version.implementation == implementation
                                        : version.minor >= minor;
}

bool PythonAbi::includes(const PythonAbi& other) const {
  if (!with_gil && !free_threaded) return text == other.text;
  if ((other.with_gil && !with_gil) || (other.free_threaded && !free_threaded)) return false;
  return kind == PythonAbi::Kind::exact ? other.kind == PythonAbi::Kind::exact && other.minor == minor &&
                                              other.implementation == implementation
                                        : other.minor >= minor;
}

std::optional<PythonVersion> PythonAbi::oldest() const {
  if (minor == 0) return std::nullopt;
  return PythonVersion{.minor = minor, .free_threaded = !with_gil, .implementation = implementation};
}

PythonAbi parse_python_abi(std::string_view text, bool has_native_code) {
  PythonAbi abi{.text = std::string(text)};
  if (text.empty()) return abi;
  abi.kind = text == "any"            ? PythonAbi::Kind::any
             : text.starts_with(">=") ? PythonAbi::Kind::since
                                      : PythonAbi::Kind::exact;
  if (abi.kind == PythonAbi::Kind::any) return abi;

  for (const auto& [tag, name] : other_implementations) {
    if (!text.starts_with(name)) continue;
    abi.implementation = name;
    text.remove_prefix(name.size());
  }
  const auto minor = number_after(abi.kind == PythonAbi::Kind::since ? ">=3." : "3.", text);
  if (!minor) {
    // Conda packages have floors such as ">=2.7" and ">=3", which every Python 3 meets.
    abi.with_gil = abi.free_threaded = text == ">=3" || text.starts_with(">=2");
    return abi;
  }
  abi.minor = minor->first;
  abi.with_gil = !minor->second.starts_with('t');
  abi.free_threaded = !abi.with_gil || minor->second.starts_with("[t]") ||
                      (abi.kind == PythonAbi::Kind::since && !has_native_code);
  return abi;
}

PythonAbi python_abi_of(const WheelName& wheel) {
  std::set<int> minors;
  for (const std::string& tag : wheel.python_tags) {
    if (tag == "py3") return parse_python_abi("any");
    const size_t digits = std::min(tag.find_first_of("0123456789"), tag.size());
    if (const auto minor = number_after("3", std::string_view(tag).substr(digits)))
      minors.insert(minor->first);
  }
  if (minors.empty()) return parse_python_abi("any");

  for (const auto& [tag, name] : other_implementations) {
    if (wheel.python_tags.size() == 1 && wheel.python_tags[0].starts_with(tag))
      return parse_python_abi(fmt::format("{}3.{}", name, *minors.begin()));
  }

  const auto has_abi = [&](const std::vector<std::string>& globs) {
    return std::ranges::count_if(wheel.abi_tags,
                                 [&](const auto& tag) { return matches_any_glob(globs, tag); });
  };
  const bool is_range =
      minors.size() > 1 || wheel.python_tags.front().starts_with("py") || has_abi({"abi3", "abi3t"}) > 0;
  const ptrdiff_t without_gil = has_abi({"cp3*t*", "abi3t"});
  const char* builds = without_gil == 0 ? "" : without_gil == std::ssize(wheel.abi_tags) ? "t" : "[t]";
  return parse_python_abi(fmt::format("{}3.{}{}", is_range ? ">=" : "", *minors.begin(), builds),
                          wheel.abi_tags != std::vector<std::string>{"none"});
}

bool is_interpreter_suffix(const std::string& suffix) {
  return matches_any_glob({".so", ".abi3*.so", ".cpython-*.so", ".pypy*.so", ".graalpy*.so"}, suffix);
}

PythonAbi with_free_threading(const PythonAbi& abi, const std::vector<std::string_view>& names) {
  if (abi.kind != PythonAbi::Kind::exact || abi.free_threaded) return abi;
  const auto any_is_for = [&](const char* build) {
    // A wheel's tag, a conda build string, and a module's suffix.
    const std::vector<std::string> globs = {fmt::format("*-cp3{0}-cp3{0}{1}-*", abi.minor, build),
                                            fmt::format("*[-_]py3{}{}_*.conda", abi.minor, build),
                                            fmt::format("*.cpython-3{}{}-*.so", abi.minor, build)};
    return std::ranges::any_of(
        names, [&](std::string_view name) { return matches_any_glob(globs, std::string(name)); });
  };
  return any_is_for("t") && !any_is_for("") ? parse_python_abi(abi.text + "t") : abi;
}

}  // namespace rockpack
