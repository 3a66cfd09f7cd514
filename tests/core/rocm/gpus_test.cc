#include "core/rocm/gpus.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "core/rocm/device_code.h"
#include "core/rocm/rules.h"
#include "core/rocm/thinning.h"
#include "formats/offload_bundle.h"

namespace rockpack {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

GpuSpec entry(const std::string& word, const Rules& rules = builtin_rules()) {
  return parse_gpu_specs({word}, rules).at(0);
}

std::string refusal(const std::string& word, const Rules& rules = builtin_rules()) {
  try {
    entry(word, rules);
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ExitCode::usage);
    return to_text(error.diagnostics().front());
  }
  return "accepted";
}

bool runs(const std::string& code, const std::string& gpu) {
  return code_runs_on(code, gpu, builtin_rules());
}

// Bytes that may be counted and passed on, but not looked at.
class Untouchable : public Source {
 public:
  uint64_t size() const override { return 8192; }
  void read(uint64_t, std::span<char>) const override { throw Error("it was read"); }
};

Content untouchable() { return Content::of_source(std::make_shared<Untouchable>()); }

std::vector<std::string> data_targets(const std::string& path) {
  std::vector<std::string> targets;
  if (const auto code = read_device_code(path, untouchable(), nullptr, builtin_rules()))
    for (const auto& [target, bytes] : code->bytes_by_target) targets.push_back(target);
  return targets;
}

TEST(Gpus, NamesTakeTheirStandardSpelling) {
  EXPECT_EQ(entry("GFX90A").name, "gfx90a");
  EXPECT_EQ(entry("MI300X").name, "gfx942");
  EXPECT_EQ(entry("mi355x").name, "gfx950");
  EXPECT_EQ(entry("gfx110x-ALL").name, "gfx110X-all");
  EXPECT_EQ(entry("mi250:XNACK+:sramecc-").name, "gfx90a:sramecc-:xnack+");
  EXPECT_EQ(entry("SM_90").name, "sm_90");
  EXPECT_EQ(entry("Radeon RX 7900 XTX").name, "gfx1100");
  EXPECT_EQ(entry("AMD Instinct MI300X").name, "gfx942");
  EXPECT_EQ(entry("gfx1171").name, "gfx1171");
}

TEST(Gpus, AFamilyCanLackAMember) {
  const GpuSpec spec = entry("gfx110X-all,-gfx1103");
  EXPECT_THAT(spec.targets, ElementsAre("gfx1100", "gfx1101", "gfx1102"));
  EXPECT_EQ(entry(spec.name).targets, spec.targets);
  EXPECT_THAT(refusal("gfx110X-all,-gfx942"), HasSubstr("gfx942"));
}

TEST(Gpus, ADeviceNeverNamesItsArchitectureSpecificFeatures) {
  EXPECT_TRUE(is_member(entry("sm_90a"), "sm_90", builtin_rules()));
  EXPECT_FALSE(is_member(entry("sm_90a"), "sm_89", builtin_rules()));
}

TEST(Gpus, AFolderMayNameARevision) {
  EXPECT_THAT(data_targets("lib/hipblaslt/library/gfx1250v0/Kernels.dat"), ElementsAre("gfx1250"));
}

TEST(Gpus, FamiliesAndGenericTargetsHaveMembers) {
  EXPECT_THAT(entry("gfx110X-all").targets, ElementsAre("gfx1100", "gfx1101", "gfx1102", "gfx1103"));
  EXPECT_THAT(entry("gfx94X-dcgpu").targets, ElementsAre("gfx942"));
  EXPECT_THAT(entry("dcgpu-all").targets, ElementsAre("gfx908", "gfx90a", "gfx942", "gfx950", "gfx1250"));
  EXPECT_THAT(entry("gfx12-generic").targets, ElementsAre("gfx1200", "gfx1201"));
}

TEST(Gpus, TheUmbrellasHoldTheRocksTargets) {
  EXPECT_EQ(amd_targets(parse_gpu_specs({"dcgpu-all,dgpu-all,igpu-all"}, builtin_rules())).size(), 28);
  for (const FamilyRule& family : builtin_rules().families) EXPECT_EQ(entry(family.name).name, family.name);
}

TEST(Gpus, ListsTakeAnySeparatorAndLoseRepeats) {
  const auto entries = parse_gpu_specs({"gfx90a;gfx942", "mi300x, sm_90 gfx90a"}, builtin_rules());
  EXPECT_EQ(entries.size(), 3);
  EXPECT_THAT(amd_targets(entries), ElementsAre("gfx90a", "gfx942"));
}

TEST(Gpus, MistakesAreExplained) {
  EXPECT_THAT(refusal("gxf942"), HasSubstr("did you mean gfx942?"));
  EXPECT_THAT(refusal("gfx110X"), HasSubstr("did you mean gfx110X-all?"));
  EXPECT_THAT(refusal("gfx1030:xnack+"), HasSubstr("gfx1030 has no feature 'xnack'"));
  EXPECT_THAT(refusal("gfx90a:xnack"), HasSubstr("no + or -"));
  EXPECT_THAT(refusal("gfx90a:xnack+:xnack-"), HasSubstr("repeated"));
  EXPECT_THAT(refusal("gfx94X-dcgpu:xnack+"), HasSubstr("cannot take features"));
}

TEST(Gpus, LaterRulesExtendEarlierOnes) {
  Rules rules = builtin_rules();
  rules.gpus.push_back({.name = "gfx1202"});
  rules.gpus.push_back({.name = "gfx12-generic", .covers = {"gfx1202"}});
  rules.gpus.push_back({.name = "gfx90a", .aliases = {"Lab"}});
  rules.families.push_back({"gfx110X-all", {"gfx1100"}});
  rules.families.push_back({"loop", {"gfx90a", "loop"}});
  EXPECT_THAT(entry("gfx12-generic", rules).targets, ElementsAre("gfx1200", "gfx1201", "gfx1202"));
  EXPECT_EQ(entry("lab:xnack+", rules).name, "gfx90a:xnack+");
  EXPECT_THAT(entry("gfx110X-all", rules).targets, ElementsAre("gfx1100"));
  EXPECT_THAT(refusal("loop", rules), HasSubstr("contains itself"));
}

TEST(Gpus, CodeRunsOnlyWhereItsIdAllows) {
  EXPECT_TRUE(runs("gfx90a", "gfx90a:sramecc+:xnack-"));
  EXPECT_TRUE(runs("gfx90a:xnack-", "gfx90a:sramecc+:xnack-"));
  EXPECT_FALSE(runs("gfx90a:xnack+", "gfx90a:sramecc+:xnack-"));
  EXPECT_FALSE(runs("gfx90a:sramecc-", "gfx90a:sramecc+"));
  EXPECT_FALSE(runs("gfx1030", "gfx1031"));
  EXPECT_TRUE(runs("gfx11-generic", "gfx1151"));
  EXPECT_FALSE(runs("gfx9-generic", "gfx90a"));
  EXPECT_TRUE(runs("amdgcnspirv", "gfx1201"));
  EXPECT_TRUE(runs("gfx110x", "gfx1103"));
  EXPECT_FALSE(runs("gfx110x", "gfx1150"));
}

TEST(TargetData, IsKnownByItsNameAlone) {
  EXPECT_THAT(data_targets("lib/rocblas/library/TensileLibrary_lazy_gfx90a.dat"), ElementsAre("gfx90a"));
  EXPECT_THAT(data_targets("lib/rocblas/2.47/library/a_gfx90a-xnack+.dat"), ElementsAre("gfx90a:xnack+"));
  EXPECT_THAT(data_targets("lib/hipblaslt/library/gfx942/index.dat"), ElementsAre("gfx942"));
  EXPECT_THAT(data_targets("share/miopen/db/gfx942130.db.txt"), ElementsAre("gfx942"));
  EXPECT_THAT(data_targets("share/miopen/db/gfx90878.HIP.fdb.txt"), ElementsAre("gfx908"));
  EXPECT_THAT(data_targets("share/miopen/db/gfx1030_36.db.txt"), ElementsAre("gfx1030"));
  EXPECT_THAT(data_targets("share/miopen/db/gfx908.tn.model"), ElementsAre("gfx908"));
  EXPECT_THAT(data_targets("lib/aotriton.images/amd-gfx11xx/flash/a.aks2"), ElementsAre("gfx11xx"));
}

TEST(TargetData, IsNotWhateverMentionsATarget) {
  for (const char* path :
       {"include/ck/gemm_gfx90a.hpp", "pkg/tuning/gfx90a.py", "pkg/configs/gfx942/gemm.json",
        "lib/rocblas/library/gfx90a.h", "lib/rocblas/library/TensileLibrary_Type_SS_fallback.dat",
        "lib/rocblas/library/TensileLibrary_lazy_gfx9421.dat", "_sdk_gfx1151/lib/rocblas/library/shared.dat"})
    EXPECT_THAT(data_targets(path), IsEmpty()) << path;
}

TEST(Thinning, NeverReadsWhatItRemoves) {
  const Content bundle = make_bundle({{"host-x86_64-unknown-linux", "", {}},
                                      {"hipv4-amdgcn-amd-amdhsa--gfx906", "", untouchable()},
                                      {"hipv4-amdgcn-amd-amdhsa--gfx90a", "", Content::of_bytes("kept")},
                                      {"hipv4-amdgcn-amd-amdhsa--gfx942", "", untouchable()}},
                                     4096);
  const DeviceCode code{.kind = DeviceCode::Kind::bundle_file};
  const BundledFile file{
      .path = "a.co", .content = bundle, .code = &code, .forms = {wanted_by({"gfx90a"}, builtin_rules())}};
  EXPECT_THAT(check_and_thin({file}, {}, builtin_rules())[0].thinned[0].content.text(),
              testing::EndsWith("kept"));
}

}  // namespace
}  // namespace rockpack
