#include "base/process.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "base/file.h"

namespace rockpack {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Process, GetsItsOwnFolderAndEnvironment) {
  const TemporaryFolder folder;
  const ProgramResult result = run_program({.arguments = {"sh", "-c", "pwd; echo \"$A$HOME\" >&2; exit 4"},
                                            .environment = Variables{{"A", "b c"}},
                                            .folder = folder.path()});
  EXPECT_EQ(result.output, folder.path().string() + "\n");
  EXPECT_EQ(result.errors, "b c\n");
  EXPECT_EQ(describe_ending(result), "exited with status 4");
}

TEST(Process, KeepsTheEndOfLongOutputAndLogsAllOfIt) {
  const TemporaryFolder folder;
  const fs::path log = folder.path() / "logs/run.log";
  const ProgramResult result =
      run_program({.arguments = {"sh", "-c", "head -c 3000000 /dev/zero; echo end"}, .log = log});
  EXPECT_EQ(result.output.size(), 1U << 20);
  EXPECT_THAT(result.output, EndsWith("end\n"));
  EXPECT_EQ(fs::file_size(log), 3000004U);
}

TEST(Process, SaysWhyItCannotStart) {
  EXPECT_THAT([] { run_program({.arguments = {"no-such-program"}}); },
              ThrowsMessage<Error>(HasSubstr("not on PATH")));
  EXPECT_THAT([] { run_program({.arguments = {"/dev/null"}}); },
              ThrowsMessage<Error>(HasSubstr("Permission denied")));
}

}  // namespace
}  // namespace rockpack
