#include <gmock/gmock.h>

#include "base/file.h"
#include "core/environment/dependencies.h"
#include "tests/kit/recording_reporter.h"

namespace rockpack {
namespace {

using testing::ElementsAre;
using Texts = std::vector<std::string>;

class Installed : public testing::Test {
 protected:
  void add_distribution(const std::string& name, const Texts& requirements = {}) const {
    std::string metadata = "Name: " + name + "\n";
    for (const std::string& requirement : requirements) metadata += "Requires-Dist: " + requirement + "\n";
    write_file(site / (name + "-1.0.dist-info/METADATA"), metadata);
    write_file(site / (name + "-1.0.dist-info/RECORD"), "\"" + name + "/lib,v1.so\",,\n");
    write_file(site / name / "lib,v1.so", "");
  }

  void add_conda_package(const std::string& stem, const std::string& record) const {
    write_file(prefix / "conda-meta" / (stem + ".json"), record);
  }

  // Those that are absent follow the others, after a "!".
  Texts resolve(const Package& package) {
    const InstalledDependencies dependencies = find_dependencies(
        direct_requirements({&package}), {&package}, package.dependencies, {{site}, {prefix}}, environment);
    Texts names;
    for (const InstalledPackage* found : dependencies.found) names.push_back(found->identity.name);
    for (const std::string& name : dependencies.absent) names.push_back("!" + name);
    return names;
  }

  const TemporaryFolder folder;
  const fs::path prefix = fs::canonical(folder.path());
  const fs::path site = prefix / "lib/python3.12/site-packages";
  RecordingReporter reporter;
  Environment environment{{}, reporter};
};

TEST_F(Installed, FollowsExtrasAndTheMarkersOfItsOwnPython) {
  add_distribution(
      "a", {"b[y]; extra == 'x'", "unasked; extra == 'z'", "old; python_version < '3.12'", "own[more]"});
  add_distribution("b", {"c; extra == 'y'", "a", "pytz>dev"});
  add_distribution("c");
  const Package own{.name = "own",
                    .dependencies = DependencyKind::python,
                    .requirements = {"A[x] >=1", "late; extra == 'more'"},
                    .required_names = {"a"}};
  EXPECT_THAT(resolve(own), ElementsAre("a", "b", "c", "!late", "!pytz"));
}

TEST_F(Installed, LooksWhereTheFormatSaysWhateverItsPlatformIsCalled) {
  add_distribution("both", {"from-python"});
  add_conda_package("both-1.0-h0",
                    R"({"depends": ["conda-forge::from-conda >=1", "__glibc >=2.17", "python"]})");
  add_conda_package("only-conda-1.0-h0", "{}");
  Package own{.platform = parse_platform("linux-x86_64"), .required_names = {"both", "only-conda"}};
  EXPECT_THAT(resolve(own), ElementsAre("both", "only-conda", "!from-python"));
  own.dependencies = DependencyKind::python;
  EXPECT_THAT(resolve(own), ElementsAre("both", "!only-conda", "!from-python"));
  own.dependencies = DependencyKind::conda;
  EXPECT_THAT(resolve(own), ElementsAre("both", "only-conda", "!from-conda"));
}

TEST_F(Installed, ReadsAnEggsModulesAndSections) {
  write_file(site / "egg-2.0-py3.12.egg-info/top_level.txt", "yolk\n");
  write_file(site / "egg-2.0-py3.12.egg-info/requires.txt",
             "plain\n\n[x]\nextra\n\n[:sys_platform == 'win32']\nwindows\n");
  write_file(site / "yolk/__init__.py", "");
  EXPECT_THAT(
      resolve(
          {.dependencies = DependencyKind::python, .requirements = {"egg[x]"}, .required_names = {"egg"}}),
      ElementsAre("egg", "!plain", "!extra"));
  const InstalledPackage* egg = environment.find("egg", DependencyKind::python, {{site}});
  EXPECT_EQ(egg->identity.version, "2.0");
  EXPECT_THAT(environment.contents(*egg).files, testing::Contains("yolk/__init__.py"));
}

TEST_F(Installed, KnowsWhoOwnsAFileAndReadsNoOtherRecord) {
  add_distribution("a");
  write_file(site / "damaged-1.0.dist-info/RECORD", "\"");
  add_conda_package("mentions-1.0-h0", R"({"files": ["lib/libz.so.1"], "summary": "lib/libz.so"})");
  add_conda_package("some-zlib-1.3-h7_0", R"({"files": ["lib/libz.so", "lib/caf\u00e9.so"]})");
  add_conda_package("._some-zlib-1.3-h7_0", "lib/libz.so");

  EXPECT_EQ(environment.distribution_owning(site / "a/lib,v1.so")->owner->identity.name, "a");
  EXPECT_EQ(environment.distribution_owning(site / "a/other.so"), std::nullopt);
  for (const char* path : {"lib/café.so", "lib/libz.so"}) {
    const Dependency owner = environment.conda_package_owning(prefix / path).value().owner->identity;
    EXPECT_THAT((Texts{owner.name, owner.version, owner.build}), ElementsAre("some-zlib", "1.3", "h7_0"));
  }
}

}  // namespace

}  // namespace rockpack
