#include "core/cli/build_inputs.h"

#include <charconv>
#include <set>

#include "base/glob.h"
#include "base/parallel.h"
#include "base/process.h"
#include "base/text.h"
#include "core/dist/dist.h"
#include "core/rocm/gpus.h"

namespace rockpack {
namespace {

bool is_config(const std::string& input) { return matches_any_glob({"*.yaml", "*.yml"}, to_lower(input)); }

// Returns the config if it is the only input, and an empty path if all the inputs are wheels.
fs::path config_among(const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    if (is_config(input) && inputs.size() == 1) return input;
    if (to_lower(input).ends_with(".whl")) continue;
    throw wrong_usage(
        input + (is_config(input) ? " is not the only input" : " is neither a wheel nor a config"),
        is_config(input) ? "to build these wheels with its settings, give it as --config"
                         : "for an install prefix, `rockpack init` writes a config");
  }
  return {};
}

void use_wheels(Config& config, const std::vector<std::string>& wheels) {
  // The wheels replace the config's packages, except those made of ROCm's components, which the wheels may
  // depend on.
  std::erase_if(config.packages, [](const PackageConfig& package) { return package.components.empty(); });
  for (const std::string& wheel : wheels) config.packages.emplace_back(config.defaults).wheel = wheel;
}

void apply_package_flags(const Arguments& arguments, PackageConfig& package) {
  const std::optional<std::string> runtime = arguments.value("--runtime");
  if (runtime && package.components.empty()) package.runtime = parse_runtime_mode(*runtime);
  append(package.include, arguments.values("--include"));
  append(package.exclude, arguments.values("--exclude"));
  if (arguments.has("--format")) package.formats.clear();
  if (const std::optional<std::string> tag = arguments.value("--plat"))
    package.options["wheel"]["platform"] = {*tag};
}

unsigned parse_jobs(const std::string& text) {
  constexpr unsigned most_jobs = 4096;
  unsigned jobs = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), jobs);
  if (error != std::errc() || *end != '\0' || jobs == 0 || jobs > most_jobs)
    throw Error("--jobs takes a number from 1 to " + std::to_string(most_jobs) + ", not " + text,
                ExitCode::usage);
  return jobs;
}

// Python's build backends write to dist/ too, so after one build a glob of their wheels also matches ours.
// Ours are inputs only if no other wheel of their folder is named.
void leave_out_earlier_outputs(Config& config) {
  std::set<fs::path> folders_with_inputs;
  for (const PackageConfig& package : config.packages) {
    if (package.wheel.empty()) continue;
    for (const fs::path& wheel : expand_glob(package.wheel))
      if (!is_recorded_wheel(wheel)) folders_with_inputs.insert(wheel.parent_path());
  }
  const auto is_output = [&](const fs::path& wheel) {
    return folders_with_inputs.contains(wheel.parent_path()) && is_recorded_wheel(wheel);
  };
  std::vector<PackageConfig> kept;
  for (const PackageConfig& package : config.packages) {
    std::vector<fs::path> wheels =
        package.wheel.empty() ? std::vector<fs::path>() : expand_glob(package.wheel);
    if (std::erase_if(wheels, is_output) == 0) {
      kept.push_back(package);
      continue;
    }
    for (const fs::path& wheel : wheels) kept.emplace_back(package).wheel = wheel;
  }
  config.packages = std::move(kept);
}

}  // namespace

std::vector<Flag> staging_flags() {
  return {
      {.names = "--rocm",
       .value = "DIR",
       .help = "Take ROCm's libraries from this tree. The default is $ROCM_PATH, or else wherever the "
               "inputs' libraries resolve"},
      {.names = "--runtime",
       .value = "MODE",
       .help = "Bundle ROCm (the default), depend on the packages that hold it, or leave it to the system",
       .choices = {"bundle", "depend", "system"}},
      {.names = "--include",
       .value = "LIB",
       .help = "Also bundle this library, given as a name, a glob or a path",
       .repeatable = true},
      {.names = "--exclude",
       .value = "GLOB",
       .help = "Leave these libraries to the user, along with all that only they need",
       .repeatable = true},
      python_flag,
      config_flag,
      plugin_flag,
  };
}

std::vector<Flag> writing_flags() {
  return {
      {.names = "--gpu",
       .value = "LIST",
       .help = "Require code for these targets, families or products, and remove other GPUs' code",
       .repeatable = true},
      {.names = "--strip", .help = "Remove debug information, and the symbols of programs and libraries"},
      {.names = "-j,--jobs", .value = "N", .help = "Use this many threads"},
      cache_folder_flag,
      no_cache_flag,
  };
}

Project load_build_project(const Arguments& arguments, const std::vector<std::string>& inputs) {
  if (const std::optional<std::string> jobs = arguments.value("--jobs")) limit_jobs(parse_jobs(*jobs));
  const fs::path config_file = config_among(inputs);
  Project project = load_project(arguments, config_file);
  Config& config = project.config;
  if (!inputs.empty() && config_file.empty()) use_wheels(config, inputs);
  if (config.packages.empty()) {
    throw wrong_usage(config.file.empty()
                          ? "there is nothing to build: no wheel is named, and there is no rockpack.yaml here"
                          : config.file.string() + " lists no packages",
                      "name a wheel, or run `rockpack init`");
  }
  leave_out_earlier_outputs(config);
  for (PackageConfig& package : config.packages) apply_package_flags(arguments, package);
  if (const std::optional<std::string> rocm = arguments.value("--rocm")) config.rocm = *rocm;
  if (arguments.has("--gpu")) config.gpus = arguments.values("--gpu");
  // The two modes exclude each other, so either flag overrides both of the config's keys.
  if (arguments.has("--each-gpu") || arguments.has("--split-gpus")) {
    config.each_gpu = arguments.has("--each-gpu");
    config.split_gpus = arguments.has("--split-gpus");
  }
  if (arguments.has("--split-debug")) config.split_debug = true;
  if (arguments.has("--format")) config.formats = split(join(arguments.values("--format"), ","), ", ");
  if (const std::optional<std::string> level = arguments.value("--verify"))
    config.verify.level = parse_level(*level);
  if (const std::optional<std::string> compression = arguments.value("--compression"))
    config.compression = parse_compression(*compression);

  // Check the names of GPUs and formats now, so that a misspelling does not have to wait for staging.
  if (parse_gpu_specs(config.gpus, config.rules).empty() && arguments.has("--gpu"))
    throw Error("--gpu names no GPU", ExitCode::usage);
  if (config.formats.empty()) throw Error("--format names no format", ExitCode::usage);
  for (const std::string& format : config.formats) project.formats.named(format);
  return project;
}

WriteSettings build_write_settings(const Arguments& arguments, const Config& config) {
  WriteSettings settings = write_settings(config);
  const WriteSettings cache = cache_settings(arguments, config);
  settings.cache_folder = cache.cache_folder;
  settings.cache_limit = cache.cache_limit;
  settings.stripping = {.drops_symbols = arguments.has("--strip"), .keeps_debug_files = config.split_debug};
  settings.fills_cache = !arguments.has("--dry-run");
  return settings;
}

std::vector<Flag> auditwheel_flags() {
  return {
      {.names = "--ldpaths",
       .value = "PATHS",
       .help = "Look for libraries in these folders, separated by colons, instead of the system's"},
      {.names = "--disable-isa-ext-check", .help = "Allow x86-64-v2 and later under a manylinux tag"},
      {.names = "--allow-pure-python-wheel", .help = "Accept a wheel with no native code"},
  };
}

LoaderSettings auditwheel_search_path(const Arguments& arguments) {
  LoaderSettings settings{.use_system = !arguments.has("--ldpaths")};
  for (const std::string& folder : split(environment_variable("AUDITWHEEL_LD_LIBRARY_PATH"), ":"))
    settings.library_path.push_back(fs::absolute(folder));
  for (const std::string& folder : split(arguments.text("--ldpaths"), ":"))
    settings.last_folders.push_back(fs::absolute(folder).lexically_normal());
  return settings;
}

}  // namespace rockpack
