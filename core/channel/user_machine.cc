#include "core/channel/user_machine.h"

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/gpus.h"

namespace rockpack {
namespace {

bool suits_gpu(const Listing& file, const std::string& gpu, const Rules& rules) {
  const auto is_known = [&](const std::string& spec) { return !known_targets(spec, rules).empty(); };
  const auto names_it = [&](const std::string& spec) {
    return is_known(spec) && names_gpu(spec, gpu, rules);
  };
  if (std::ranges::any_of(file.gpus, names_it)) return true;
  // If the file names GPUs that are all known here, they decide. Its device code decides if it names none, or
  // names a family that only its publisher's config defines.
  if (!file.gpus.empty() && std::ranges::all_of(file.gpus, is_known)) return false;
  const auto runs = [&](const std::string& code) { return code_runs_on(code, gpu, rules); };
  return file.device_targets.empty() || std::ranges::any_of(file.device_targets, runs);
}

std::vector<Specifier> python_limit_of(const Listing& file) {
  try {
    return parse_specifiers(file.needs ? file.needs->python_limit : "");
  } catch (const Error&) {
    return {};  // pip ignores a limit that it cannot read.
  }
}

// A made-up machine has no micro version and stands for every 3.11, say. It meets a limit if an early or a
// late 3.11 does, so that >=3.11.4 admits it.
bool admits_python(const std::vector<Specifier>& limit, const UserMachine& machine) {
  const auto admits = [&](uint64_t micro) {
    return satisfies({.release = {3, static_cast<uint64_t>(machine.python->minor), micro}}, limit);
  };
  return machine.python_micro ? admits(*machine.python_micro) : admits(0) || admits(99);
}

std::set<std::string> targets_of(const std::vector<const Listing*>& files, const Rules& rules) {
  std::set<std::string> specs;
  for (const Listing* file : files) {
    specs.insert(file->served_gpus().begin(), file->served_gpus().end());
    const auto is_unknown = [&](const std::string& spec) { return known_targets(spec, rules).empty(); };
    if (std::ranges::any_of(file->gpus, is_unknown))
      specs.insert(file->device_targets.begin(), file->device_targets.end());
  }
  std::set<std::string> targets;
  for (const std::string& spec : specs) {
    const std::vector<std::string> known = known_targets(spec, rules);
    targets.insert(known.begin(), known.end());
    if (known.empty()) targets.insert(spec);
  }
  return targets;
}

// Each Python version that the files or markers name, with the one before and the one after it, so that both
// sides of every bound are tried.
std::vector<std::optional<PythonVersion>> pythons_of(const std::vector<const Listing*>& files,
                                                     const std::set<std::string>& markers) {
  std::vector<PythonVersion> named;
  const auto add_text = [&](const std::string& text) {
    if (const std::optional<PythonVersion> version = parse_python_version(text)) add_once(named, *version);
  };
  for (const Listing* file : files) {
    if (const std::optional<PythonVersion> oldest = file->python.oldest()) add_once(named, *oldest);
    for (const Specifier& clause : python_limit_of(*file)) add_text(clause.version);
  }
  for (const std::string& marker : markers)
    for (const std::string& value : values_in_marker(marker)) add_text(value);

  std::vector<std::optional<PythonVersion>> pythons;
  for (const PythonVersion& version : named) {
    add_once(pythons, version);
    for (const int step : {-1, 0, 1}) add_once(pythons, PythonVersion{.minor = version.minor + step});
  }
  if (pythons.empty()) pythons.emplace_back();
  return pythons;
}

// A platform for each glibc or musl floor that a file has, and for each architecture one that is below them
// all.
std::vector<Platform> platforms_of(const std::vector<const Listing*>& files) {
  std::set<std::tuple<std::string, Libc, MajorMinor>> kinds;
  for (const Listing* file : files) {
    const Platform platform = file->full_platform();
    if (platform.architecture.empty()) continue;
    kinds.emplace(platform.architecture, platform.libc, platform.libc_version);
    kinds.emplace(platform.architecture, Libc::unstated, MajorMinor());
  }
  if (kinds.empty()) kinds.emplace("x86_64", Libc::unstated, MajorMinor());
  std::vector<Platform> platforms;
  for (const auto& [architecture, libc, version] : kinds) {
    const std::string floor = libc == Libc::unstated ? ""
                                                     : (libc == Libc::musl ? " with musl " : " with glibc ") +
                                                           to_string(version) + " or later";
    platforms.push_back({architecture + floor, Platform::Kind::other_linux, architecture, libc, version});
  }
  return platforms;
}

}  // namespace

bool is_for_gpus_of(const Listing& file, const UserMachine& machine, const Rules& rules) {
  if (machine.gpus.empty()) return file.gpus.empty() || file.split_role == SplitRole::host;
  return std::ranges::all_of(machine.gpus, [&](const GpuSpec& spec) {
    return std::ranges::any_of(spec.targets,
                               [&](const std::string& gpu) { return suits_gpu(file, gpu, rules); });
  });
}

std::string why_unsuitable(const Listing& file, const UserMachine& machine, const Rules& rules) {
  if (const Platform platform = file.full_platform(); !platform.runs_on(machine.platform))
    return "is for " + describe(platform);
  if (machine.python && !file.python.accepts(*machine.python)) return "is for Python " + file.python.text;
  if (machine.python && !admits_python(python_limit_of(file), machine))
    return "is for Python " + file.needs->python_limit;
  const bool suits_any_gpu =
      file.needs ? file.needs->suits_any_gpu : file.device_targets.empty() && file.gpu_folder().empty();
  if (suits_any_gpu || has_host(file.split_role) || is_for_gpus_of(file, machine, rules)) return "";
  return "is for other GPUs";
}

std::string suitability_of(const Listing& file) {
  std::vector<std::string> parts{file.platform.text,   file.python.text,
                                 join(file.gpus, " "), join(file.device_targets, " "),
                                 file.gpu_folder(),    std::to_string(static_cast<int>(file.split_role))};
  if (file.needs)
    append(parts, {file.needs->glibc, file.needs->python_limit, file.needs->suits_any_gpu ? "any" : "own"});
  return join(parts, "\n");
}

std::vector<UserMachine> distinct_machines(const std::vector<const Listing*>& files,
                                           const std::set<std::string>& markers, const Rules& rules) {
  std::vector<std::vector<GpuSpec>> gpus{{}};
  for (const std::string& target : targets_of(files, rules)) gpus.push_back({GpuSpec::of_target(target)});
  const std::vector<Platform> platforms = platforms_of(files);
  std::vector<UserMachine> machines;
  for (const std::optional<PythonVersion>& python : pythons_of(files, markers))
    for (const Platform& platform : platforms)
      for (const std::vector<GpuSpec>& own : gpus) machines.push_back({own, platform, python});
  return machines;
}

std::vector<std::string> values_in_marker(const std::string& marker) {
  std::vector<std::string> values;
  for (size_t start = marker.find_first_of("'\""); start != std::string::npos;) {
    const size_t end = marker.find(marker[start], start + 1);
    if (end == std::string::npos) break;
    values.push_back(marker.substr(start + 1, end - start - 1));
    start = marker.find_first_of("'\"", end + 1);
  }
  return values;
}

}  // namespace rockpack
