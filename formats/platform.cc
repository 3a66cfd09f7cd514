#include "formats/platform.h"

#include <fmt/core.h>

#include <array>

#include "base/text.h"
#include "formats/manylinux.h"

namespace rockpack {
namespace {

// Other names for architectures, as conda and Debian have them.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> aliases{{{"64", "x86_64"},
                                                                                {"32", "i686"},
                                                                                {"amd64", "x86_64"},
                                                                                {"arm64", "aarch64"},
                                                                                {"i386", "i686"},
                                                                                {"ppc64el", "ppc64le"}}};

std::string standard_architecture(std::string_view name) {
  for (const auto& [alias, standard] : aliases)
    if (name == alias) return std::string(standard);
  return std::string(name);
}

Platform parse_tag(const std::string& tag) {
  if (matches_any_glob({"any", "noarch", "all", "linux-any"}, tag)) return {.kind = Platform::Kind::pure};
  if (matches_any_glob(
          {"win32", "win[-_]*", "osx-*", "macosx_*", "ios_*", "android_*", "*bsd[-_]*", "*wasm32"}, tag))
    return {.kind = Platform::Kind::other_system};
  if (const std::optional<ManylinuxTag> parsed = parse_manylinux_tag(tag)) {
    return {.kind = Platform::Kind::manylinux,
            .architecture = parsed->architecture,
            .libc = Libc::glibc,
            .libc_version = {2, parsed->glibc_minor}};
  }
  if (const std::vector<std::string> parts = split(tag, "_"); parts.size() > 3 && parts[0] == "musllinux") {
    return {.kind = Platform::Kind::other_linux,
            .architecture = join({parts.begin() + 3, parts.end()}, "_"),
            .libc = Libc::musl,
            .libc_version = parse_major_minor(parts[1] + "." + parts[2]).value_or(MajorMinor())};
  }
  if (matches_glob("linux[-_]?*", tag))
    return {.kind = Platform::Kind::other_linux,
            .architecture = standard_architecture(tag.substr(tag.find_first_of("-_") + 1))};
  for (const char* name :
       {"x86_64", "amd64", "aarch64", "arm64", "ppc64le", "ppc64el", "s390x", "riscv64", "i686", "i386"}) {
    if (tag.find(name) != std::string::npos)
      return {.kind = Platform::Kind::other_linux, .architecture = standard_architecture(name)};
  }
  return {};
}

}  // namespace

bool Platform::runs_on(const Platform& machine) const {
  if (kind == Platform::Kind::other_system || (!architecture.empty() && architecture != machine.architecture))
    return false;
  return libc == Libc::unstated || (libc == machine.libc && libc_version <= machine.libc_version);
}

std::string Platform::glibc() const { return libc == Libc::glibc ? to_string(libc_version) : ""; }

Platform parse_platform(std::string_view text, std::string_view glibc) {
  // Of several tags, joined by dots as in a wheel's name, the oldest manylinux one promises the most.
  Platform platform;
  for (const std::string& tag : split(text, ".")) {
    const Platform next = parse_tag(tag);
    const bool is_older =
        platform.kind != Platform::Kind::manylinux || next.libc_version < platform.libc_version;
    if (platform.kind == Platform::Kind::unknown || (next.kind == Platform::Kind::manylinux && is_older))
      platform = next;
  }
  platform.text = text;
  if (const auto version = parse_major_minor(glibc); version && platform.libc == Libc::unstated) {
    platform.libc = Libc::glibc;
    platform.libc_version = *version;
  }
  return platform;
}

std::string describe(const Platform& platform) {
  if (platform.kind == Platform::Kind::manylinux || platform.libc != Libc::glibc) return platform.text;
  return fmt::format("{} with glibc {}", platform.text, platform.glibc());
}

std::string conda_subdir(const std::string& architecture) {
  return "linux-" + (architecture == "x86_64" ? "64" : architecture == "i686" ? "32" : architecture);
}

}  // namespace rockpack
