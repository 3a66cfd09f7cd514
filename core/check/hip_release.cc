#include "core/check/hip_release.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/rocm/layout.h"
#include "core/rocm/libraries.h"

namespace rockpack {
namespace {

constexpr int any_minor = 99;

// What comes before the version in the library's name.
std::string stem() { return rocm_layout().hip.library + "."; }

// A plan may have renamed the file to its SONAME. Its bytes still come from a file such as
// libamdhip64.so.5.2.21153, so the names of its sources are tried too.
std::optional<MajorMinor> release_in_file_name(const Binary& binary) {
  std::vector<std::string> names = {binary.file_name()};
  for (const Content::Piece& piece : binary.content.pieces()) {
    std::error_code gone;
    if (const auto* file = dynamic_cast<const FileSource*>(piece.source.get()))
      names.push_back(fs::canonical(file->path(), gone).filename());
  }
  for (const std::string& name : names)
    if (matches_glob(stem() + "*.*", unhashed_name(name)))
      return parse_major_minor(unhashed_name(name).substr(stem().size()));
  return std::nullopt;
}

}  // namespace

std::string HipRuntime::describe() const {
  std::string release = to_string(earliest);
  if (latest.minor == any_minor) {
    release = earliest.minor == 0 ? fmt::format("{}.x", earliest.major)
                                  : fmt::format("{} or a later {}.x", release, earliest.major);
  } else if (latest != earliest) {
    release += " to " + to_string(latest);
  }
  const std::string name =
      binary->owner == Binary::Owner::package ? "the bundled " + binary->file_name() : binary->name;
  return fmt::format("{} is HIP {}", name, release);
}

std::string release_of_symbol_version(const std::string& version) {
  const std::string& start = rocm_layout().hip.symbol_version;
  return version.starts_with(start) ? version.substr(start.size()) : "";
}

std::optional<HipRuntime> as_hip_runtime(const Binary& binary, const Rules& rules) {
  const std::string name = binary.library_name();
  if (!name.starts_with(stem()) || binary.elf->is_stub()) return std::nullopt;
  if (const std::optional<MajorMinor> exact = release_in_file_name(binary))
    return HipRuntime{&binary, *exact, *exact};
  const std::optional<MajorMinor> major = parse_major_minor(name.substr(stem().size()));
  if (!major) return std::nullopt;

  HipRuntime runtime{&binary, *major, {major->major, any_minor}};
  bool has_versions = false;
  for (const std::string& version : binary.elf->version_definitions) {
    const std::optional<MajorMinor> release = parse_major_minor(release_of_symbol_version(version));
    if (!release) continue;
    has_versions = true;
    runtime.earliest = std::max(runtime.earliest, *release);
  }
  // It is older than the first release whose symbol version it lacks.
  for (const SymbolRule& rule : rules.symbols) {
    const std::optional<MajorMinor> since = parse_major_minor(rule.since);
    if (has_versions && since && *since > runtime.earliest && since->major == major->major)
      runtime.latest = std::min(runtime.latest, {since->major, since->minor - 1});
  }
  return runtime;
}

// The `one runtime` check reports a second runtime. Where that is waived, code and headers that are meant for
// the newer one are no mistake, so the newer one is returned.
std::optional<HipRuntime> installed_hip_runtime(const SimulatedInstall& install) {
  std::optional<HipRuntime> newest;
  for (const Binary& binary : install.binaries()) {
    if (binary.install_path.empty()) continue;
    const std::optional<HipRuntime> runtime = as_hip_runtime(binary, install.rules);
    if (runtime && (!newest || runtime->latest.major > newest->latest.major)) newest = runtime;
  }
  return newest;
}

}  // namespace rockpack
