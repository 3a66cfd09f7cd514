#include "core/cli/auditwheel_flags.h"

#include "base/process.h"
#include "base/text.h"

namespace rockpack {

std::vector<Flag> auditwheel_flags() {
  return {
      {.names = "--ldpaths",
       .value = "PATHS",
       .help = "Look for libraries in these folders, instead of the system's"},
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
