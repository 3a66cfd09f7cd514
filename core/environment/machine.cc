#include "core/environment/machine.h"

#include <gnu/libc-version.h>
#include <sys/utsname.h>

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

fs::path own_libexec() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "libexec/rockpack";
}

}  // namespace rockpack
