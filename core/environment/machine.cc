#include "core/environment/machine.h"

#include <gnu/libc-version.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "rpath/resolver.h"

namespace rockpack {

const Platform& this_platform() {
  static const Platform platform = [] {
    utsname system{};
    uname(&system);
    return parse_platform(std::string("linux_") + system.machine, gnu_get_libc_version());
  }();
  return platform;
}

std::shared_ptr<const ElfInfo> own_elf() {
  static const auto elf =
      std::make_shared<const ElfInfo>(read_elf(Content::of_file("/proc/self/exe"), "rockpack"));
  return elf;
}

fs::path find_system_library(const std::string& name, const std::vector<fs::path>& library_path) {
  const auto anyone = std::make_shared<const LoadedFile>(LoadedFile{"/proc/self/exe", own_elf()});
  const auto found = Resolver({.library_path = library_path}).resolve(name, anyone).found;
  return found ? found->path : fs::path();
}

fs::path own_libexec() { return fs::read_symlink("/proc/self/exe").parent_path(); }

Content own_library(const std::string& name, const std::string& feature) {
  const fs::path path = own_libexec() / name;
  if (fs::exists(path)) return Content::of_file(path);
  throw Error(Diagnostic{.message = "rockpack's library for " + feature + " is not at " + path.string(),
                         .help = "keep libexec/rockpack beside rockpack's bin folder, as it is installed"});
}

}  // namespace rockpack
