#include "formats/python_abi.h"

#include <gtest/gtest.h>

#include "base/text.h"

namespace rockpack {
namespace {

PythonAbi abi_of(const std::string& tags) {
  return python_abi_of(parse_wheel_name("a-1-" + tags + "-any.whl"));
}

// Which of a few Pythons it accepts.
std::string accepted(const PythonAbi& abi) {
  std::vector<std::string> names;
  for (const char* name : {"3.0", "3.9", "3.13", "3.13t", "3.15", "3.15t"})
    if (abi.accepts(parse_python_version(name).value())) names.emplace_back(name);
  return join(names, " ");
}

bool includes(const char* one, const char* other) {
  return parse_python_abi(one).includes(parse_python_abi(other));
}

TEST(PythonVersion, HasASpellingForEachUse) {
  const PythonVersion version = parse_python_version("3.13t").value();
  EXPECT_EQ(to_string(version), "3.13t");
  EXPECT_EQ(version.number(), "3.13");
  EXPECT_EQ(version.abi_tag(), "cp313t");
  EXPECT_EQ(version.site_packages(), "lib/python3.13t/site-packages");
  EXPECT_EQ(parse_python_version("3.11.2"), PythonVersion{.minor = 11});
  for (const char* text : {"", "3", "3.", "3.-1", "2.7", "any", ">=3.11"})
    EXPECT_FALSE(parse_python_version(text)) << text;
}

TEST(PythonVersion, IsFoundInAPath) {
  EXPECT_EQ(python_in_path("lib/python3.13t/site-packages/a.py"), parse_python_version("3.13t"));
  EXPECT_EQ(python_in_path("local/lib/python3.9/dist-packages/a.py"), PythonVersion{.minor = 9});
  EXPECT_FALSE(python_in_path("lib/python3/dist-packages/a.py"));
  EXPECT_FALSE(python_in_path("include/python3.11/Python.h"));
}

TEST(PythonAbi, ComesFromAWheelsTags) {
  for (const auto& [tags, text] :
       std::vector<std::pair<std::string, std::string>>{{"py3-none", "any"},
                                                        {"py2.py3-none", "any"},
                                                        {"py38-none", ">=3.8"},
                                                        {"cp311-none", "3.11"},
                                                        {"cp39.cp310-none", ">=3.9"},
                                                        {"cp37-cp37m", "3.7"},
                                                        {"cp311-cp311", "3.11"},
                                                        {"cp313-cp313t", "3.13t"},
                                                        {"cp313-cp313td", "3.13t"},
                                                        {"cp313-cp313.cp313t", "3.13[t]"},
                                                        {"cp311-abi3", ">=3.11"},
                                                        {"cp315-abi3t", ">=3.15t"},
                                                        {"cp315-abi3.abi3t", ">=3.15[t]"}})
    EXPECT_EQ(abi_of(tags).text, text) << tags;
}

TEST(PythonAbi, EachSpellingAcceptsItsPythons) {
  for (const auto& [text, pythons] :
       std::vector<std::pair<std::string, std::string>>{{"", "3.0 3.9 3.13 3.13t 3.15 3.15t"},
                                                        {"any", "3.0 3.9 3.13 3.13t 3.15 3.15t"},
                                                        {">=2.7", "3.0 3.9 3.13 3.13t 3.15 3.15t"},
                                                        {"3.13", "3.13"},
                                                        {"3.13t", "3.13t"},
                                                        {"3.13[t]", "3.13 3.13t"},
                                                        {">=3.10", "3.13 3.15"},
                                                        {">=3.13t", "3.13t 3.15t"},
                                                        {">=3.15[t]", "3.15 3.15t"}}) {
    EXPECT_EQ(parse_python_abi(text).text, text);
    EXPECT_EQ(accepted(parse_python_abi(text)), pythons) << text;
  }
}

TEST(PythonAbi, AWheelsSpellingReadsBackWithTheSameMeaning) {
  for (const char* tags : {"py3-none", "cp313-cp313", "cp313-cp313t", "cp313-cp313.cp313t", "cp39-abi3",
                           "cp315-abi3t", "cp315-abi3.abi3t"})
    EXPECT_EQ(accepted(parse_python_abi(abi_of(tags).text)), accepted(abi_of(tags))) << tags;
}

TEST(PythonAbi, ARangeWithoutNativeCodeAcceptsBothBuilds) {
  EXPECT_EQ(accepted(parse_python_abi(">=3.14", false)), "3.15 3.15t");
  EXPECT_EQ(accepted(abi_of("py314-none")), "3.15 3.15t");
  EXPECT_EQ(accepted(parse_python_abi(">=3.14t", false)), "3.15t");
}

TEST(PythonAbi, AnUnknownSpellingAcceptsNoPython) {
  for (const char* text : {"pypy", "2.7", "3", ">=", ">=4.0", ">=three"}) {
    EXPECT_EQ(accepted(parse_python_abi(text)), "") << text;
    EXPECT_FALSE(parse_python_abi(text).oldest()) << text;
    EXPECT_FALSE(includes(text, "3.11")) << text;
    EXPECT_FALSE(includes(text, "other")) << text;
  }
}

TEST(PythonAbi, IncludesAnotherIfItAcceptsAllOfItsPythons) {
  const auto spellings = {"",        "any",   "3.9",    "3.13",    "3.13t",
                          "3.13[t]", ">=3.9", ">=3.13", ">=3.13t", ">=3.13[t]"};
  for (const char* one : spellings) {
    for (const char* other : spellings) {
      bool expected = true;
      for (const std::string& name : split(accepted(parse_python_abi(other)), " "))
        expected &= parse_python_abi(one).accepts(parse_python_version(name).value());
      EXPECT_EQ(includes(one, other), expected) << one << " and " << other;
    }
  }
}

TEST(PythonAbi, AnotherImplementationIsNoCPython) {
  const PythonAbi pypy = abi_of("pp313-pypy313_pp73");
  EXPECT_EQ(pypy.text, "pypy3.13");
  EXPECT_EQ(accepted(pypy), "");
  EXPECT_TRUE(pypy.accepts({.minor = 13, .implementation = "pypy"}));
  EXPECT_FALSE(includes("3.13", "pypy3.13"));
  EXPECT_FALSE(includes("pypy3.13", "3.13"));
  EXPECT_TRUE(includes("any", "pypy3.13"));
}

TEST(PythonAbi, NamesShowThatAnOldSpellingMeantFreeThreaded) {
  const auto corrected = [](const std::vector<std::string_view>& names) {
    return with_free_threading(parse_python_abi("3.13"), names).text;
  };
  EXPECT_EQ(corrected({"a-1-cp313-cp313t-linux_x86_64.whl"}), "3.13t");
  EXPECT_EQ(corrected({"conda/linux-64/a-1-py313t_0.conda"}), "3.13t");
  EXPECT_EQ(corrected({"a/b.cpython-313t-x86_64-linux-gnu.so"}), "3.13t");
  EXPECT_EQ(corrected({"b.cpython-313t-x86_64-linux-gnu.so", "b.cpython-313-x86_64-linux-gnu.so"}), "3.13");
  EXPECT_EQ(corrected({"a-1-cp313-cp313-linux_x86_64.whl"}), "3.13");
}

TEST(PythonAbi, TheOldestHasTheGilIfItCan) {
  EXPECT_EQ(parse_python_abi(">=3.15t").oldest(), parse_python_version("3.15t"));
  EXPECT_EQ(parse_python_abi(">=3.15[t]").oldest(), PythonVersion{.minor = 15});
  EXPECT_FALSE(parse_python_abi("any").oldest());
}

}  // namespace
}  // namespace rockpack
