#include "core/check/check.h"

#include <chrono>

#include "base/parallel.h"
#include "core/check/finding_list.h"

namespace rockpack {

void read_native_facts(Package& package, const Rules& rules) {
  parallel_for(package.files.size(), [&](size_t i) {
    PackageFile& file = package.files[i];
    if (!file.link_target.empty()) return;
    if (is_elf(file.content))
      file.elf = std::make_shared<const ElfInfo>(read_elf(file.content, file.archive_path));
    file.device_code = read_device_code(file.archive_path, file.content, file.elf.get(), rules);
  });
}

std::vector<Check> run_static_checks(const StaticSubject& subject, const Config& config) {
  using Clock = std::chrono::steady_clock;
  constexpr std::pair<const char*, Check (*)(const SimulatedInstall&)> all[] = {
      {"libraries", check_libraries},
      {"symbols", check_symbols},
      {"opened by name", check_opened_by_name},
      {"coverage", check_coverage},
      {"code objects", check_code_objects},
      {"hip headers", check_hip_headers},
      {"one runtime", check_one_runtime},
      {"rpaths", check_rpaths},
      {"stacks", check_stacks},
      {"build paths", check_build_paths},
      {"platform", check_platform},
      {"file list", check_file_list},
  };

  // Resolving the libraries is the first check's work.
  Clock::time_point start = Clock::now();
  const SimulatedInstall install(subject, config);
  std::vector<Check> checks;
  for (const auto& [name, run] : all) {
    Check& check = checks.emplace_back(run(install));
    const Clock::time_point end = Clock::now();
    check.name = name;
    check.seconds = std::chrono::duration<double>(end - start).count();
    start = end;
  }
  return checks;
}

}  // namespace rockpack
