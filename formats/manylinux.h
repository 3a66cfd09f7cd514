// What a Linux package may expect of the user's machine (PEP 600), and which manylinux tag a set of files
// qualifies for. The policy is in data/manylinux.yaml.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rockpack {

// Whether the manylinux tags let a package expect this library on the system. The dynamic loader counts.
bool is_platform_library(const std::string& soname);
// Whether it is a platform library that minimal systems, such as debian:slim, nevertheless lack.
bool is_lacked_by_bare_systems(const std::string& soname);
// Whether minimal systems lack this platform library, and a package can safely bring its own copy.
bool is_bundled_for_bare_systems(const std::string& soname);

// No manylinux tag promises libpython, since many Pythons are built without the shared library.
bool is_libpython(const std::string& name);

// Whether it lies in a folder such as glibc-hwcaps/x86-64-v3, which the loader searches only on some CPUs.
bool is_for_some_cpus(const std::string& path);

// What one ELF file of a package needs from other libraries and from the CPU.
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
  std::string soname;  // A library that is among the package's files is not needed from the system.
  std::vector<std::string> needed;
  std::vector<VersionNeed> version_needs;
  // Optional. Without them, banned symbols are not noticed, and messages name a version but no symbol.
  std::vector<Import> imports;
  uint32_t x86_isa_needed = 0;  // GNU_PROPERTY_X86_ISA_1_NEEDED
};

// Makes a NativeFile. It is a template so that it takes both the core's ELF types and the plugin SDK's. It
// leaves out the libraries for which `is_from_system` is false.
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
  int x86_level = 0;               // The x86-64 level, if instructions are the obstacle.
};

struct PlatformNeeds {
  std::string tag;  // The lowest: "manylinux_2_28_x86_64", or "linux_x86_64" if no manylinux tag fits.
  // The oldest glibc that has all the symbol versions that the files need, such as "2.34". It is never below
  // that of the architecture's oldest tag. It is lower than the glibc in `tag` if libstdc++ or zlib, rather
  // than glibc, forced that tag.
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
