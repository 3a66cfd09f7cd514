#include "formats/platform.h"

#include <gtest/gtest.h>

namespace rockpack {
namespace {

using Kind = Platform::Kind;

void expect_platform(const char* text, Kind kind, const char* architecture = "", const char* glibc = "") {
  SCOPED_TRACE(text);
  const Platform platform = parse_platform(text);
  EXPECT_EQ(platform.text, text);
  EXPECT_EQ(platform.kind, kind);
  EXPECT_EQ(platform.architecture, architecture);
  EXPECT_EQ(platform.glibc(), glibc);
}

TEST(Platform, ReadsManylinuxTagsAndTheirOlderNames) {
  expect_platform("manylinux_2_28_x86_64", Kind::manylinux, "x86_64", "2.28");
  expect_platform("manylinux1_i686", Kind::manylinux, "i686", "2.5");
  expect_platform("manylinux2010_x86_64", Kind::manylinux, "x86_64", "2.12");
  expect_platform("manylinux2014_aarch64", Kind::manylinux, "aarch64", "2.17");
}

TEST(Platform, TakesTheOldestManylinuxTagOfAList) {
  expect_platform("manylinux_2_28_x86_64.manylinux_2_5_x86_64", Kind::manylinux, "x86_64", "2.5");
  expect_platform("manylinux2014_x86_64.manylinux_2_28_x86_64", Kind::manylinux, "x86_64", "2.17");
  expect_platform("linux_x86_64.manylinux_2_34_x86_64", Kind::manylinux, "x86_64", "2.34");
}

TEST(Platform, ReadsMusllinuxTags) {
  expect_platform("musllinux_1_2_x86_64", Kind::other_linux, "x86_64");
  EXPECT_EQ(parse_platform("musllinux_1_2_x86_64").libc, Libc::musl);
  EXPECT_EQ(to_string(parse_platform("musllinux_1_2_x86_64").libc_version), "1.2");
}

TEST(Platform, ReadsOtherFormatsNamesForLinux) {
  for (const char* text : {"linux_x86_64", "linux-64", "linux-x86_64", "amd64", "el9.x86_64"})
    expect_platform(text, Kind::other_linux, "x86_64");
  for (const char* text : {"linux-aarch64", "arm64"}) expect_platform(text, Kind::other_linux, "aarch64");
  for (const char* text : {"linux-32", "i386"}) expect_platform(text, Kind::other_linux, "i686");
  expect_platform("ppc64el", Kind::other_linux, "ppc64le");
}

TEST(Platform, NamesNoArchitectureForTheRest) {
  for (const char* text : {"any", "noarch", "all", "linux-any"}) expect_platform(text, Kind::pure);
  for (const char* text :
       {"win32", "win_amd64", "win-64", "osx-arm64", "macosx_11_0_x86_64", "android_24_x86_64",
        "ios_13_0_arm64_iphoneos", "freebsd_14_0_release_amd64", "emscripten-wasm32"})
    expect_platform(text, Kind::other_system);
  for (const char* text : {"", "my-cluster"}) expect_platform(text, Kind::unknown);
}

TEST(Platform, TakesAGlibcThatItsTextDoesNotState) {
  EXPECT_EQ(describe(parse_platform("linux-64", "2.34")), "linux-64 with glibc 2.34");
  EXPECT_EQ(describe(parse_platform("linux-64")), "linux-64");
  EXPECT_EQ(describe(parse_platform("manylinux_2_28_x86_64", "2.28")), "manylinux_2_28_x86_64");
  EXPECT_EQ(parse_platform("manylinux_2_28_x86_64", "2.34").glibc(), "2.28");
}

TEST(Platform, RunsOnItsArchitectureWithANewEnoughLibc) {
  const Platform machine = parse_platform("linux_x86_64", "2.28");
  for (const char* text : {"any", "my-cluster", "amd64", "manylinux1_x86_64", "manylinux_2_28_x86_64"})
    EXPECT_TRUE(parse_platform(text).runs_on(machine)) << text;
  for (const char* text : {"manylinux_2_34_x86_64", "manylinux2014_aarch64", "linux-aarch64",
                           "musllinux_1_1_x86_64", "win_amd64"})
    EXPECT_FALSE(parse_platform(text).runs_on(machine)) << text;
  EXPECT_TRUE(parse_platform("linux-64", "2.5").runs_on(machine));
  EXPECT_FALSE(parse_platform("linux-64", "2.34").runs_on(machine));
}

TEST(Platform, ACondaSubdirReadsBackAsItsArchitecture) {
  EXPECT_EQ(conda_subdir("x86_64"), "linux-64");
  for (const char* architecture : {"x86_64", "i686", "aarch64", "ppc64le", "s390x"})
    EXPECT_EQ(parse_platform(conda_subdir(architecture)).architecture, architecture);
}

}  // namespace
}  // namespace rockpack
