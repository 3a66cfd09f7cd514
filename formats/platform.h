// The machines that a package is for, parsed from a wheel's platform tag, a conda subdir or the like.
#pragma once

#include <string>
#include <string_view>

#include "formats/version.h"

namespace rockpack {

enum class Libc { unstated, glibc, musl };

struct Platform {
  enum class Kind {
    unknown,    // A plugin's own word, which names no architecture.
    pure,       // No native code: any, noarch.
    manylinux,  // Also promises which of the system's libraries it uses.
    other_linux,
    other_system,
  };

  std::string text;  // In its format's spelling: manylinux_2_28_x86_64, linux-64, amd64.
  Kind kind = Kind::unknown;
  std::string architecture;  // As `uname -m` spells it; empty unless it is for Linux.
  Libc libc = Libc::unstated;
  MajorMinor libc_version;  // The oldest that it claims to run on.

  bool runs_on(const Platform& machine) const;
  // "2.28"; empty if it makes no claim about glibc.
  std::string glibc() const;
  bool operator==(const Platform& other) const { return text == other.text; }
};

// `glibc` gives the glibc floor for a format whose platform name cannot state one, as conda's cannot.
Platform parse_platform(std::string_view text, std::string_view glibc = "");
// Its text, with the glibc that it needs if the text does not say that.
std::string describe(const Platform& platform);
// conda's name for Linux on an architecture: linux-64, linux-aarch64.
std::string conda_subdir(const std::string& architecture);

}  // namespace rockpack
