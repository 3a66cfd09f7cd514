#include <gmock/gmock.h>

#include "base/digest.h"
#include "base/error.h"
#include "formats/core_metadata.h"
#include "formats/manylinux.h"
#include "formats/requirement.h"
#include "formats/wheel_file.h"

namespace rockpack {
namespace {

using testing::ElementsAre;
using testing::Field;

TEST(MailHeaders, KeepsWhatIsNotEditedByteForByte) {
  const std::string text =
      "name:a\r\nVersion: 1\r\nLicense: one\r\n   two\r\nTag: x\r\nTag: y\r\n\r\nVersion: body\n";
  MailHeaders headers(text);
  EXPECT_EQ(headers.text(), text);
  EXPECT_EQ(headers.first("Name"), "a");
  EXPECT_EQ(headers.first("license"), "one\ntwo");
  EXPECT_EQ(headers.body(), "Version: body\n");

  headers.set("Version", "2");
  headers.edit("Name", [](const std::string& name) { return name; });
  headers.set_all("Tag", {"z"});
  headers.add("License", "forged\n\nName: b");
  EXPECT_EQ(
      headers.text(),
      "name:a\r\nVersion: 2\r\nLicense: one\r\n   two\r\nLicense: forged\r\n        Name: b\r\nTag: z\r\n\r\n"
      "Version: body\n");
}

TEST(MailHeaders, AddsAfterALastLineWithNoNewline) {
  MailHeaders headers("Name: a");
  headers.add("Version", "1");
  EXPECT_EQ(headers.text(), "Name: a\nVersion: 1\n");
}

TEST(MailHeaders, KeepsAnIndentedFirstLineOutOfANewField) {
  MailHeaders headers(" x\n");
  headers.set("Version", "1");
  EXPECT_EQ(MailHeaders(headers.text()).first("Version"), "1");
}

TEST(EntryPoints, BecomeCommandsOnlyIfTheyAreSafe) {
  const auto entries =
      parse_entry_points("# note\r\n[console_scripts]\r\ntool = a.b:C.main [x]\r\n[other]\r\np = q\r\n");
  ASSERT_EQ(entries.size(), 2U);
  EXPECT_FALSE(entries[1].is_command());
  EXPECT_THAT(command_source(entries[0]), testing::HasSubstr("from a.b import C\n"));
  EXPECT_THROW(command_source(parse_entry_point("../tool = a:b")), Error);
  EXPECT_THROW(command_source(parse_entry_point("tool = a:b();c")), Error);
  EXPECT_THROW(parse_entry_points("[console_scripts]\ntool\n"), Error);
}

TEST(Requirement, ReadsEachForm) {
  EXPECT_EQ(to_string(parse_requirement("A.b [x, y] (>=1.0, !=1.5) ;os_name=='posix'")),
            "A.b[x,y]>=1.0,!=1.5; os_name=='posix'");
  EXPECT_EQ(parse_requirement("a @ https://example.org/a;b.whl ; extra == 'x'").url,
            "https://example.org/a;b.whl");
  EXPECT_TRUE(applies(parse_requirement("a; extra == 'X_y'"), {.extras = {"x-y"}}));
  for (const char* text : {"", ">=1", "a[", "a 1.0", "a @", "a; python_version"})
    EXPECT_THROW(parse_requirement(text), Error) << text;
  EXPECT_THROW(parse_requirement("a; " + std::string(100'000, '(')), Error);
}

TEST(WheelName, IsNormalized) {
  EXPECT_EQ(to_file_name(parse_wheel_name("My.Pkg-1.0.RC1+AB-2x-py3.py2-none-any.whl")),
            "my_pkg-1.0rc1+ab-2x-py2.py3-none-any.whl");
  for (const char* name :
       {"a-1-py3-none.whl", "a-x-py3-none-any.whl", "a-1-b-py3-none-any.whl", "a-1-py3-none-any.zip"})
    EXPECT_THROW(parse_wheel_name(name), Error) << name;
}

TEST(Record, ReadsBackAsCsv) {
  const RecordRow row{.path = "a,\"b\"\n.txt", .digest = sha256("x"), .size = 1};
  const auto rows = parse_record(to_record_line(row) + "\r\nRECORD,,\r\n");
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(std::tie(rows[0].path, rows[0].digest, rows[0].size), std::tie(row.path, row.digest, row.size));
  EXPECT_FALSE(rows[1].size);
  EXPECT_THROW(parse_record("a,b\n"), Error);
  EXPECT_THROW(parse_record("a,,-1\n"), Error);
}

NativeFile modern_module() {
  return {.name = "pkg/core.so",
          .needed = {"libstdc++.so.6", "libc.so.6"},
          .version_needs = {{"libstdc++.so.6", "GLIBCXX_3.4.32"}, {"libc.so.6", "GLIBC_2.25"}},
          .imports = {{"getrandom", "GLIBC_2.25"}, {"init", "GLIBCXX_3.4.32"}}};
}

TEST(Manylinux, NamesTheSymbolThatForcesAHigherTag) {
  const PlatformNeeds needs = platform_needs({modern_module()}, "x86_64");
  EXPECT_EQ(needs.tag, "manylinux_2_39_x86_64");
  EXPECT_EQ(needs.glibc, "2.25");
  EXPECT_THAT(obstacles_to(needs, "manylinux2014_x86_64"),
              ElementsAre(Field(&TagObstacle::need, "init@GLIBCXX_3.4.32"),
                          Field(&TagObstacle::need, "getrandom@GLIBC_2.25")));
  EXPECT_TRUE(obstacles_to(needs, needs.tag).empty());
}

TEST(Manylinux, ABundledLibraryAsksNothingOfTheHost) {
  const NativeFile bundled{.name = "pkg.libs/libstdc++.so.6", .soname = "libstdc++.so.6"};
  EXPECT_EQ(platform_needs({modern_module(), bundled}, "x86_64").tag, "manylinux_2_26_x86_64");
}

TEST(Manylinux, NewerInstructionsRuleOutEveryTag) {
  const PlatformNeeds needs = platform_needs({{.name = "fast.so", .x86_isa_needed = 7}}, "x86_64");
  EXPECT_EQ(needs.tag, "linux_x86_64");
  EXPECT_EQ(needs.obstacles.at(0).need, "x86-64-v3 instructions");
}

}  // namespace
}  // namespace rockpack
