#include "formats/conda_spec.h"

#include <gtest/gtest.h>

namespace rockpack {
namespace {

void expect_spec(const char* spec, const char* specifiers, const char* build = "") {
  SCOPED_TRACE(spec);
  EXPECT_EQ(conda_spec_name(spec), "hip");
  EXPECT_EQ(parse_conda_spec(spec).name, "hip");
  EXPECT_EQ(to_string(parse_conda_spec(spec).specifiers), specifiers);
  EXPECT_EQ(conda_spec_build(spec), build);
}

TEST(CondaSpec, LeavesOutTheChannel) {
  expect_spec(" HIP ", "");
  expect_spec("conda-forge::hip", "");
  expect_spec("hip-nightly/linux-64::hip>=6", ">=6");
}

TEST(CondaSpec, AllowsSpacesInsideAVersion) {
  expect_spec("hip >= 6.3", ">=6.3");
  expect_spec("hip >= 6.3, < 7.0a0", ">=6.3,<7.0a0");
  expect_spec("hip >=6.3 , !=6.4 h1_0", ">=6.3,!=6.4", "h1_0");
}

TEST(CondaSpec, SeparatesTheBuildString) {
  expect_spec("hip ==6.3.3 h1_0", "==6.3.3", "h1_0");
  expect_spec("hip 6.3.* *_cp313t", "==6.3.*", "*_cp313t");
  expect_spec("hip * rocm*", "", "rocm*");
  expect_spec("hip=6.3.3=h1_0", "==6.3.3", "h1_0");
  expect_spec("hip==6.3.3=h1_0", "==6.3.3", "h1_0");
}

TEST(CondaSpec, TranslatesPrefixesOfVersions) {
  expect_spec("hip 6.3", "==6.3");
  for (const char* spec : {"hip=6.3", "hip =6.3", "hip=6.3.*", "hip 6.3.*", "hip 6.3*"})
    expect_spec(spec, "==6.3.*");
  expect_spec("hip >=6.3.2,6.3.*", ">=6.3.2,==6.3.*");
  expect_spec("hip >=6.*,!=6.1.*", ">=6,!=6.1.*");
}

TEST(CondaSpec, ReadsBrackets) {
  expect_spec("hip[version='>=6.3, <7']", ">=6.3,<7");
  expect_spec("hip[build=h1_0, version=\"6.3.*\"]", "==6.3.*", "h1_0");
  expect_spec("hip >=6[build='rocm*',build_number=1]", ">=6", "rocm*");
}

TEST(CondaSpec, NoVersionSatisfiesWhatItCannotTranslate) {
  expect_spec("hip 6.2|6.4", "===6.2|6.4");
  expect_spec("hip 6.2.* | >=6.4 h1_0", "===6.2.*|>=6.4", "h1_0");
  EXPECT_FALSE(satisfies(parse_version("6.3"), parse_conda_spec("hip 6.2|6.4").specifiers));
}

TEST(CondaSpec, FindsTheFloorOfOneName) {
  for (const char* spec :
       {"python >=3.11,<3.12.0a0", "python <4, >= 3.11", "python 3.11.* *_cp311", "python=3.11",
        "python ~=3.11.2", "python >=3.11rc1", "python 3.11|3.12", "python-org::python[version='>=3.11']"})
    EXPECT_EQ(conda_floor({"python-dateutil >=2.8", spec}, "python"), "3.11") << spec;
  for (const char* spec : {"python", "python <3.12", "python !=3.11", "python * build.1", "numpy >=1.2"})
    EXPECT_EQ(conda_floor({spec}, "python"), "") << spec;
}

TEST(CondaSpec, KnowsVirtualAndInterpreterPackages) {
  EXPECT_TRUE(is_virtual_package("__glibc"));
  EXPECT_FALSE(is_virtual_package("_openmp_mutex"));
  for (const char* name :
       {"python", "python_abi", "python-gil", "python-freethreading", "cpython", "_python_abi3_support"})
    EXPECT_TRUE(is_interpreter_package(name)) << name;
  EXPECT_FALSE(is_interpreter_package("python-dateutil"));
}

}  // namespace
}  // namespace rockpack
