#include "core/verify/workspace.h"

#include <fmt/core.h>

#include "base/lists.h"
#include "base/text.h"

namespace rockpack {
namespace {

const std::vector<std::string> kept_variables = split(
    "PATH HOME USER LOGNAME LANG LC_ALL LC_CTYPE TZ NO_COLOR XDG_RUNTIME_DIR *_VISIBLE_DEVICES "
    "GPU_DEVICE_ORDINAL HSA_OVERRIDE_GFX_VERSION* HSA_XNACK HSA_ENABLE_SDMA HSA_ENABLE_DXG_DETECTION "
    "HSA_NO_SCRATCH_RECLAIM HSA_FORCE_FINE_GRAIN_PCIE HSA_DISABLE_GFX12_STRICT DEBUG_HIP_DYNAMIC_QUEUES "
    "AMD_LOG_LEVEL",
    " ");

}  // namespace

Variables Workspace::clean_environment() const {
  Variables environment = current_environment();
  std::erase_if(environment,
                [](const auto& variable) { return !matches_any_glob(kept_variables, variable.first); });
  environment.insert(config().verify.passed_variables.begin(), config().verify.passed_variables.end());
  environment["PATH"] = (prefix / "bin").string() + ":" +
                        (environment.contains("PATH") ? environment["PATH"] : "/usr/bin:/bin");
  environment["TMPDIR"] = folder.path() / "tmp";
  environment["ROCKPACK_PREFIX"] = prefix;
  environment["PYTHONNOUSERSITE"] = "1";
  // Otherwise bytecode would be written through our symlinks, into the user's environment.
  environment["PYTHONDONTWRITEBYTECODE"] = "1";
  if (!system.library_path.empty())
    environment["LD_LIBRARY_PATH"] = join({system.library_path.begin(), system.library_path.end()}, ":");
  return environment;
}

std::vector<std::string> Workspace::launched(const std::vector<std::string>& command) const {
  std::vector<std::string> words = config().verify.launcher;
  if (!words.empty()) {
    std::optional<fs::path> program = find_program(words[0]);
    if (!program && !config().file.empty()) program = find_program(config().file.parent_path() / words[0]);
    if (!program) throw Error(fmt::format("cannot find the launcher {}", words[0]), ExitCode::usage);
    words[0] = *program;
  }
  append(words, command);
  return words;
}

fs::path Workspace::scratch_path(const std::string& name) {
  return folder.path() / fmt::format("{}-{}", ++scratch_count, name);
}

std::string Workspace::keep_log(const fs::path& log) const {
  // The workspace's name tells this run from others.
  const std::string run = percent_encode(package().name) + "-" + folder.path().stem().string();
  return evidence.add_log(log, run / log.filename());
}

std::string Workspace::without_prefix(const std::string& text) const {
  const std::string site = (prefix / package().site_packages / "").string();
  return replace_all(replace_all(text, site, ""), prefix.string() + "/", "");
}

}  // namespace rockpack
