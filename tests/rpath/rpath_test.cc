#include <elf.h>
#include <gmock/gmock.h>

#include <cstring>

#include "base/error.h"
#include "rpath/edit.h"
#include "rpath/resolver.h"
#include "rpath/structure.h"
#include "rpath/symbols.h"

namespace rockpack {
namespace {

using testing::HasSubstr;
using testing::Optional;

const ElfInfo x86_library{.kind = ElfKind::shared_library, .machine = EM_X86_64};

Content stub() { return make_stub_library(x86_library, "libstub.so", "libreal.so.1"); }

TEST(Stub, HasTheFloatAbiOfItsModel) {
  const ElfInfo model{
      .kind = ElfKind::shared_library, .machine = EM_RISCV, .flags = EF_RISCV_FLOAT_ABI_DOUBLE};
  EXPECT_EQ(read_elf(make_stub_library(model, "libstub.so", "libreal.so.1"), "stub").flags, model.flags);
}

Content with_segment_changed(const Content& content, size_t index,
                             const std::function<void(Elf64_Phdr&)>& change) {
  std::string bytes = content.text();
  char* place = &bytes[sizeof(Elf64_Ehdr) + index * sizeof(Elf64_Phdr)];
  Elf64_Phdr segment;
  std::memcpy(&segment, place, sizeof segment);
  change(segment);
  std::memcpy(place, &segment, sizeof segment);
  return Content::of_bytes(bytes);
}

// Ten gigabytes of zeros, which count how many of them are read.
struct Ballast : Source {
  uint64_t size() const override { return 10'000'000'000; }
  void read(uint64_t, std::span<char> out) const override {
    std::ranges::fill(out, '\0');
    bytes_read += out.size();
  }
  mutable uint64_t bytes_read = 0;
};

TEST(ElfEdit, ReadsAlmostNothingOfAHugeFile) {
  const auto ballast = std::make_shared<Ballast>();
  Content huge = stub();
  huge.append(Content::of_source(ballast));
  const Content edited = edit_elf(huge, {.rpath = "$ORIGIN/somewhere"}, "huge");
  EXPECT_EQ(read_elf(edited, "huge").rpath, "$ORIGIN/somewhere");
  EXPECT_THAT(read_symbols(edited, "huge").exports, testing::IsEmpty());
  EXPECT_LT(ballast->bytes_read, 200'000);
}

TEST(ElfEdit, OneSearchPathReplacesTheOther) {
  const Content with_runpath = edit_elf(edit_elf(stub(), {.rpath = "/a"}, "f"), {.runpath = "/b"}, "f");
  EXPECT_EQ(read_elf(with_runpath, "f").rpath, std::nullopt);
  EXPECT_EQ(read_elf(with_runpath, "f").runpath, "/b");
  EXPECT_EQ(read_elf(edit_elf(with_runpath, {.rpath = ""}, "f"), "f").runpath, std::nullopt);
}

TEST(ElfEdit, RefusesDeviceCode) {
  const Content code = make_stub_library({.machine = EM_AMDGPU}, "kernel.hsaco", "none");
  EXPECT_EQ(read_elf(code, "f").kind, ElfKind::device_code);
  EXPECT_THAT([&] { edit_elf(code, {.rpath = "/a"}, "f"); },
              testing::ThrowsMessage<Error>(HasSubstr("code for a GPU")));
}

TEST(ElfStructure, NoticesEachBrokenRule) {
  // Its segments are the first LOAD, the new LOAD, DYNAMIC and GNU_STACK.
  const Content good = edit_elf(stub(), {.rpath = "$ORIGIN/somewhere"}, "f");
  const auto fault = [&](size_t index, const std::function<void(Elf64_Phdr&)>& change) {
    return new_structure_fault(good, with_segment_changed(good, index, change), "f");
  };
  EXPECT_EQ(fault(0, [](Elf64_Phdr&) {}), std::nullopt);
  EXPECT_THAT(fault(1, [](Elf64_Phdr& load) { load.p_align = 0x200000; }),
              Optional(HasSubstr("not aligned alike")));
  EXPECT_THAT(fault(0, [](Elf64_Phdr& load) { load.p_memsz = 0x2000; }), Optional(HasSubstr("overlap")));
  EXPECT_THAT(fault(0, [](Elf64_Phdr& load) { load.p_memsz = 0x1001; }), Optional(HasSubstr("share a page")));
  EXPECT_THAT(fault(0, [](Elf64_Phdr& load) { load.p_flags = PF_R; }), Optional(HasSubstr("read-only")));
  EXPECT_THAT(fault(2, [](Elf64_Phdr& dynamic) { dynamic.p_offset += 8; }),
              Optional(HasSubstr("not mapped where")));
  const auto skip_headers = [](Elf64_Phdr& load) {
    load.p_offset = load.p_vaddr = 128;
    load.p_filesz = load.p_memsz = load.p_filesz - 128;
  };
  EXPECT_THAT(fault(0, skip_headers), Optional(HasSubstr("no segment maps the program headers")));
}

TEST(ElfStructure, AnOddityThatWasThereDoesNotStopAnEdit) {
  const Content odd = with_segment_changed(stub(), 0, [](Elf64_Phdr& load) { load.p_flags = PF_R; });
  EXPECT_EQ(read_elf(edit_elf(odd, {.rpath = "/a"}, "f"), "f").rpath, "/a");
}

TEST(Resolver, FindsPlannedFilesAndSaysWhereItLooked) {
  ElfInfo user = x86_library;
  user.rpath = "$ORIGIN/../arm:$ORIGIN/../lib";
  ElfInfo foreign = x86_library;
  foreign.machine = EM_AARCH64;
  Resolver resolver({.use_system = false,
                     .planned_files = {{"/planned/arm/liba.so", std::make_shared<ElfInfo>(foreign)},
                                       {"/planned/lib/liba.so", std::make_shared<ElfInfo>(x86_library)}}});
  const auto root =
      std::make_shared<LoadedFile>(LoadedFile{"/planned/bin/user", std::make_shared<ElfInfo>(user)});

  const Resolution resolution = resolver.resolve("liba.so", root);
  ASSERT_NE(resolution.found, nullptr);
  EXPECT_EQ(resolution.found->path, "/planned/lib/liba.so");
  EXPECT_THAT(resolution.searched.front(),
              testing::FieldsAre("/planned/arm", "RPATH of user", "built for aarch64"));
  EXPECT_EQ(resolver.resolve("libc.so.6", root).found, nullptr);
}

}  // namespace
}  // namespace rockpack
