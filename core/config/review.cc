// The checks that `rockpack check` makes after the config has been read.
#include <fmt/core.h>

#include <algorithm>

#include "base/glob.h"
#include "base/process.h"
#include "core/config/config_file.h"
#include "core/config/test_packages.h"
#include "core/rocm/gpus.h"
#include "core/rocm/libraries.h"

namespace rockpack {
namespace {

void review_input(const std::string& key, const fs::path& pattern, Diagnostics& diagnostics) {
  if (pattern.empty() || !expand_glob(pattern).empty()) return;
  diagnostics.error({.message = fmt::format("{}: there is no {}", key, pattern.string()),
                     .help = "build it first, or fix the path, which starts from the config's folder"});
}

// Turns the Error of a parser into a diagnostic about `key`.
void review_name(const std::string& key, Diagnostics& diagnostics, const std::function<void()>& parse) {
  try {
    parse();
  } catch (const Error& error) {
    for (Diagnostic diagnostic : error.diagnostics()) {
      diagnostic.message = fmt::format("{}: {}", key, diagnostic.message);
      diagnostics.error(diagnostic);
    }
  }
}

void review_package(const PackageConfig& package, const Config& config, Diagnostics& diagnostics) {
  review_input("wheel", package.wheel, diagnostics);
  for (const FileMapping& mapping : package.files) review_input("files", mapping.source, diagnostics);
  for (const fs::path& file : package.license_files) review_input("license_files", file, diagnostics);

  for (const std::string& name : package.components)
    review_name("components", diagnostics, [&] { find_component(name, config.rules); });
  for (const std::string& format : package.formats) {
    if (std::ranges::count(config.formats, format) > 0) continue;
    diagnostics.warning(
        {.message = fmt::format("a package asks for the format {}, and the config does not", format),
         .help = "add it to the top-level `formats`, or pass it to --format"});
  }
}

void review_verify(const Config& config, Diagnostics& diagnostics) {
  const auto review_gpu = [&](const std::string& key, const std::string& gpu) {
    const bool is_pattern = gpu.empty() || gpu == GpuSpec::any().name || is_glob(gpu);
    if (!is_pattern) review_name(key, diagnostics, [&] { parse_gpu_specs({gpu}, config.rules); });
  };
  for (const Waiver& waiver : config.waivers)
    review_gpu("verify." + waiver_keys.at(static_cast<size_t>(waiver.kind)), waiver.gpu);
  for (const Diagnostic& warning : find_idle_tests(config)) diagnostics.warning(warning);
  for (const auto& [gpu, options] : config.verify.slurm) review_gpu("verify.slurm", gpu);
  for (const auto& [gpu, labels] : config.verify.runners) review_gpu("verify.runners", gpu);
}

}  // namespace

void review_config(const Config& config, Diagnostics& diagnostics) {
  if (!config.rocm.empty() && !fs::is_directory(config.rocm)) {
    diagnostics.error({.message = fmt::format("rocm: {} is not a folder", config.rocm.string()),
                       .help = "name the ROCm tree, or leave the key out"});
  }
  if (!config.python.empty() && !find_program(config.python))
    diagnostics.error({.message = fmt::format("python: there is no program {}", config.python.string())});
  if (config.each_gpu && config.split_gpus)
    diagnostics.error({.message = "`each_gpu` and `split_gpus` are both set", .help = "keep one of them"});
  if ((config.each_gpu || config.split_gpus) && config.gpus.empty() &&
      std::ranges::none_of(config.packages, [](const PackageConfig& each) { return each.gpus.has_value(); }))
    diagnostics.warning({.message = fmt::format("`{}` is set, and `gpus` is not",
                                                config.each_gpu ? "each_gpu" : "split_gpus"),
                         .help = "add `gpus`, or pass --gpu"});
  for (const PackageConfig& package : config.packages) review_package(package, config, diagnostics);
  review_verify(config, diagnostics);
}

}  // namespace rockpack
