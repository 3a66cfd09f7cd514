// What a Linux package may expect of its host (PEP 600). The policy is data/manylinux.yaml.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rockpack {

// Whether the manylinux tags let a package expect this library of its host. The dynamic loader is one.
bool is_platform_library(const std::string& soname);
// Whether it is one of those, and a bare system lacks it all the same.
bool is_lacked_by_bare_systems(const std::string& soname);
// Whether it is one of these in turn, and a package can safely bring its own copy.
bool is_bundled_for_bare_systems(const std::string& soname);

// No manylinux host promises it, since many Pythons have no shared library.
bool is_libpython(const std::string& name);

// Whether it lies in a folder such as glibc-hwcaps/x86-64-v3.
bool is_for_some_cpus(const std::string& path);

// What one ELF file of a package asks of others.
struct NativeFile {
  struct VersionNeed {
    std::string library;
    std::string version;  // "GLIBC_2.34"
  };
  struct Import {
    std::string name;
    std::string version;  // Empty if it has none.
    bool weak = false;
  };

  std::string name;    // Its path in the package.
  std::string soname;  // The host need not have a library that is among the files.
  std::vector<std::string> needed;
  std::vector<VersionNeed> version_needs;
  std::vector<Import> imports;  // Without them, banned symbols go unseen and no symbol can be named.
  uint32_t x86_isa_needed = 0;  // GNU_PROPERTY_X86_ISA_1_NEEDED
};

// For the core's ELF facts and the SDK's alike. It leaves out the libraries for which `is_from_system` is
// false.
template <class Elf, class Symbols, class IsFromSystem>
NativeFile native_file(const std::string& name, const Elf& elf, const Symbols& imports,
                       IsFromSystem is_from_system) {
  NativeFile file{.name = name, .soname = elf.soname, .x86_isa_needed = elf.x86_isa_needed};
  for (const std::string& library : elf.needed)
    if (is_from_system(library)) file.needed.push_back(library);
  for (const auto& need : elf.version_needs) {
    if (!is_from_system(need.library)) continue;
    for (const std::string& version : need.versions) file.version_needs.push_back({need.library, version});
  }
  for (const auto& symbol : imports) file.imports.push_back({symbol.name, symbol.version, symbol.weak});
  return file;
}

// Something in a file that rules out older tags.
struct TagObstacle {
  std::string file;
  // "pthread_create@GLIBC_2.34", "GLIBC_ABI_DT_RELR", "libmvec.so.1", "x86-64-v3 instructions"
  std::string need;
  std::optional<int> glibc_minor;  // Of the lowest tag that allows it; none if no manylinux tag does.
  int x86_level = 0;               // If that is the need.
};

struct PlatformNeeds {
  std::string tag;  // The lowest: "manylinux_2_28_x86_64", or "linux_x86_64" if no manylinux tag fits.
  // The oldest glibc that has all the versions asked for, such as "2.34". It is never below the
  // architecture's oldest tag, and is below the tag's where libstdc++ or zlib decides that.
  std::string glibc;
  std::vector<TagObstacle> obstacles;  // Most severe first; at most one for each file and version.
};

// Libraries that are neither the platform's nor among `files` do not count: they come from elsewhere.
// An architecture that the policy lacks gets its linux_ tag.
PlatformNeeds platform_needs(const std::vector<NativeFile>& files, const std::string& architecture);
// What keeps a package from having `tag`, most severe first. Empty for a linux_ tag.
std::vector<TagObstacle> obstacles_to(const PlatformNeeds& needs, const std::string& tag);

struct ManylinuxTag {
  int glibc_minor = 0;
  std::string architecture;  // Empty if the tag was given without one.
};

// Also takes manylinux1, manylinux2010 and manylinux2014. None for other tags.
std::optional<ManylinuxTag> parse_manylinux_tag(std::string_view tag);
std::string to_string(const ManylinuxTag& tag);
// The tag and, if it has one, its older name, sorted as in a file name.
std::vector<std::string> with_legacy_alias(const std::string& tag);

}  // namespace rockpack
