#include "core/verify/python.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "formats/json.h"

namespace rockpack {
namespace {

constexpr std::string_view describe_script =
#include "embedded/describe_python.py.inc"
    ;

// Null if it is no working Python: pyenv has shims for versions that are not selected.
Json describe(const fs::path& program, const std::vector<std::string>& distributions) {
  std::vector<std::string> arguments = {program, "-I", "-c", std::string(describe_script)};
  arguments.insert(arguments.end(), distributions.begin(), distributions.end());
  const ProgramResult result = run_program({.arguments = arguments, .timeout = std::chrono::minutes(2)});
  // Start-up hooks may print before the script does.
  const size_t start = std::min(result.output.find("{\"version\""), result.output.size());
  Json facts = Json::parse(result.output.substr(start), nullptr, false);
  return result.succeeded() && facts.is_object() ? facts : Json();
}

const std::optional<Python>& ask(const fs::path& program) {
  static std::map<fs::path, std::optional<Python>> known;
  const auto [entry, is_new] = known.try_emplace(program);
  if (!is_new) return entry->second;
  if (const Json facts = describe(program, {}); !facts.is_null()) {
    entry->second = Python{.version = facts.at("version"),
                           .executable = facts.at("executable"),
                           .base_prefix = facts.at("base_prefix"),
                           .modules = facts.at("modules"),
                           .site_folders = facts.at("site_folders")};
  }
  return entry->second;
}

long minor_version(const std::string& text) {
  const size_t dot = text.find('.');
  return dot == text.npos ? 0 : std::strtol(text.c_str() + dot + 1, nullptr, 10);
}

// Plain names first, then the one that says the wanted version, then all others.
std::vector<fs::path> candidates(const std::string& wanted) {
  const std::vector<std::string> folders = split(environment_variable("PATH"), ":");
  std::vector<fs::path> programs;
  for (const fs::path folder : folders)
    for (const std::string& name : {std::string("python3"), std::string("python"), "python" + wanted})
      programs.push_back(folder / name);
  if (wanted.starts_with(">=")) {
    constexpr long versions_ahead = 10;
    for (long minor = minor_version(wanted); minor < minor_version(wanted) + versions_ahead; ++minor)
      for (const fs::path folder : folders) programs.push_back(folder / fmt::format("python3.{}", minor));
  }
  return programs;
}

}  // namespace

bool python_suits(const std::string& version, const std::string& wanted) {
  if (wanted.empty() || wanted == "any") return true;
  // The stable ABI does not hold without the GIL.
  if (wanted.starts_with(">="))
    return !version.ends_with('t') && minor_version(version) >= minor_version(wanted);
  return version == wanted;
}

std::optional<Python> find_python(const std::string& wanted, const fs::path& chosen) {
  if (!chosen.empty()) {
    const std::optional<fs::path> program = find_program(chosen);
    if (program && ask(*program)) return ask(*program);
    throw Error(Diagnostic{.message = fmt::format("{} is not a Python that runs", chosen.string()),
                           .help = "give --python an interpreter of Python 3.8 or later"},
                ExitCode::usage);
  }
  for (const fs::path& candidate : candidates(wanted)) {
    const std::optional<fs::path> program = find_program(candidate);
    if (program && ask(*program) && python_suits(ask(*program)->version, wanted)) return ask(*program);
  }
  return std::nullopt;
}

std::map<std::string, std::vector<fs::path>> locate_distributions(const Python& python,
                                                                  const std::vector<std::string>& names) {
  if (names.empty()) return {};
  const Json facts = describe(python.executable, names);
  if (facts.is_null()) throw Error(fmt::format("{} cannot list its packages", python.executable.string()));
  return facts.at("distributions");
}

}  // namespace rockpack
