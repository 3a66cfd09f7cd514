// Planning on made-up graphs, with the built-in formats.
#include "core/plan/plan.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "core/check/check.h"
#include "core/environment/machine.h"
#include "plugins/builtin.h"
#include "tests/kit/recording_reporter.h"

namespace rockpack {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

class Planning : public testing::Test {
 protected:
  Planning() {
    formats.add(Format(rockpack_wheel_plugin(), "built-in"));
    formats.add(Format(rockpack_conda_plugin(), "built-in"));
    config.formats = {"conda"};
  }

  PackageId add_package(const std::string& name) {
    const PackageId id = graph.add_package({.config = {.name = name, .version = "1.0"},
                                            .role = Role::runtime,
                                            .architecture = architecture_name(*own_elf()),
                                            .tree_name = "tree"});
    graph.add_file(id, {.path = "share/" + name, .content = Content::of_bytes(name)});
    return id;
  }

  // A library that needs one other, which is libc unless it is given.
  FileId add_library(PackageId package, const std::string& path, std::optional<FileId> needs = {}) {
    const std::string needed = needs ? graph[*needs].name() : "libc.so.6";
    StagedFile file{.path = path,
                    .content = make_stub_library(*own_elf(), fs::path(path).filename(), needed),
                    .uses = {{needed, needs ? Provider::of(*needs) : Provider()}}};
    file.elf = std::make_shared<ElfInfo>(read_elf(file.content, path));
    if (needs && graph[*needs].package != package) graph.add_sibling(package, graph[*needs].package);
    return graph.add_file(package, std::move(file));
  }

  FileId add_gpu_data(PackageId package, const std::string& gpu) {
    const DeviceCode code{.kind = DeviceCode::Kind::data_file, .bytes_by_target = {{gpu, 1}}};
    return graph.add_file(package, {.path = "lib/kernels/" + gpu + ".dat",
                                    .content = Content::of_bytes(gpu),
                                    .device_code = std::make_shared<DeviceCode>(code)});
  }

  Plans make_plans() { return plan(graph, config, formats, {}, reporter); }

  // Null if the plan lacks it.
  static const PackageFile* placed(const Plan& plan, FileId id) {
    const auto found = std::ranges::find(plan.files, std::optional(id), &PackageFile::staged);
    return found == plan.files.end() ? nullptr : &*found;
  }

  PackageGraph graph;
  Config config;
  Formats formats;
  RecordingReporter reporter;
};

TEST_F(Planning, PutsEachPackageAfterItsSiblingsAndPointsItsRpathAtThem) {
  const PackageId app = add_package("app");
  const PackageId base = add_package("base");
  const FileId plugin =
      add_library(app, "lib/app/plugins/libplugin.so", add_library(base, "lib/libbase.so.1"));
  const Plans plans = make_plans();
  ASSERT_EQ(plans.size(), 2);
  EXPECT_EQ(plans[ArtifactId{0}].package, base);
  EXPECT_THAT(plans[ArtifactId{1}].siblings, ElementsAre(ArtifactId{0}));
  EXPECT_EQ(placed(plans[ArtifactId{1}], plugin)->elf->rpath, "$ORIGIN/../..");
  EXPECT_EQ(graph[plugin].elf->rpath, std::nullopt);
}

TEST_F(Planning, RefusesASiblingThatLacksTheFormat) {
  const PackageId base = add_package("base");
  graph[base].config.formats = {"wheel"};
  graph.add_sibling(add_package("app"), base);
  EXPECT_THAT([&] { make_plans(); }, testing::ThrowsMessage<Error>(HasSubstr("needs base in that format")));
}

TEST_F(Planning, FiltersOneGraphForEachGpuAndIdsKeepTheirMeaning) {
  const PackageId base = add_package("base");
  const FileId small = add_gpu_data(base, "gfx1030");
  const FileId large = add_gpu_data(base, "gfx90a");
  const FileId link = graph.add_file(
      base, {.path = "lib/default.dat", .link_target = "kernels/gfx1030.dat", .resolves_to = small});
  const FileId library = add_library(base, "lib/libbase.so.1");
  const FileId user = add_library(add_package("app"), "bin/libuser.so", library);
  for (const PackageId id : graph.packages())
    graph[id].gpus = {GpuSpec::of_target("gfx90a"), GpuSpec::of_target("gfx1030")};
  config.each_gpu = true;

  const Plans plans = make_plans();
  ASSERT_EQ(plans.size(), 4);
  const Plan& for_large = plans[ArtifactId{0}];
  const Plan& for_small = plans[ArtifactId{2}];
  EXPECT_EQ(&for_large.variant->graph(), &for_small.variant->graph());
  EXPECT_EQ(*for_large.path().begin(), "gfx90a");
  EXPECT_TRUE(placed(for_large, large) && !placed(for_large, small) && !placed(for_large, link));
  EXPECT_TRUE(!placed(for_small, large) && placed(for_small, small) && placed(for_small, link));
  EXPECT_NE(for_large.variant->position(library), for_small.variant->position(library));
  for (const ArtifactId app : {ArtifactId{1}, ArtifactId{3}})
    EXPECT_EQ(placed(plans[app], user)->elf->rpath, "$ORIGIN/../lib");
  EXPECT_THAT(reporter.details,
              Contains("base: lib/kernels/gfx1030.dat is dropped: it has nothing for gfx90a"));
}

TEST_F(Planning, HoldsAHostWithManyDevicePackages) {
  const PackageId host = add_package("host");
  const FileId library = add_library(host, "lib/libhost.so.1");
  std::map<PackageId, FileId> kernels;
  for (const GpuRule& gpu : config.rules.gpus) {
    const PackageId device = add_package("host-device-" + gpu.name);
    graph.add_sibling(device, host);
    kernels[device] = add_gpu_data(device, gpu.name);
    graph[kernels[device]].reason = {Reason::Kind::data, library};
  }

  const Plans plans = make_plans();
  ASSERT_EQ(plans.size(), kernels.size() + 1);
  const Plan& host_plan = plans[ArtifactId{0}];
  for (const Plan& plan : plans) {
    if (&plan == &host_plan) continue;
    EXPECT_THAT(plan.requirements, Contains(host_plan.pin));
    EXPECT_TRUE(placed(plan, kernels.at(plan.package)) && !placed(host_plan, kernels.at(plan.package)));
  }
}

TEST_F(Planning, AFailureReachesAllThatNeedThePackageThroughDeepDiamonds) {
  constexpr int count = 80;
  for (int i = 0; i < count; ++i) {
    FormatOptions& options = graph[add_package("p" + std::to_string(i))].config.options["conda"];
    if (i >= 2)
      options["depends"] = {"p" + std::to_string(i / 2 * 2 - 1), "p" + std::to_string(i / 2 * 2 - 2)};
  }
  graph.add_file(PackageId{0},
                 {.path = "lib/pkgconfig/p0.pc", .content = Content::of_bytes("libdir=/build/lib\n")});

  const Plans plans = make_plans();
  EXPECT_THAT(all_siblings(plans, ArtifactId{count - 1}), SizeIs(count - 2));
  Environment environment({}, reporter);
  const Findings findings = check(plans, config, environment, reporter);
  EXPECT_THAT(findings[ArtifactId{0}].failure.value().text, HasSubstr("build paths"));
  EXPECT_FALSE(findings[ArtifactId{1}].failure);
  EXPECT_EQ(findings[ArtifactId{count - 1}].failure.value_or(Failure()).text, "it needs p76, which failed");
}

TEST_F(Planning, TwoPackagesThatRequireEachOtherMakeNoCycle) {
  graph[add_package("one")].config.options["conda"]["depends"] = {"two"};
  graph[add_package("two")].config.options["conda"]["depends"] = {"one"};
  const Plans plans = make_plans();
  EXPECT_THAT(plans[ArtifactId{0}].siblings, ElementsAre(ArtifactId{1}));
  EXPECT_THAT(plans[ArtifactId{1}].siblings, testing::IsEmpty());
}

}  // namespace

}  // namespace rockpack
