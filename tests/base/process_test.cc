#include "base/process.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "base/file.h"
#include "tests/kit/recording_reporter.h"

namespace rockpack {
namespace {

ProgramResult run(const Program& program) {
  RecordingReporter reporter;
  return run_program(program, reporter);
}

using testing::EndsWith;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Process, GetsItsOwnFolderAndEnvironment) {
  const TemporaryFolder folder;
  const ProgramResult result = run({.arguments = {"sh", "-c", "pwd; echo \"$A$HOME\" >&2; exit 4"},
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
      run({.arguments = {"sh", "-c", "head -c 3000000 /dev/zero; echo end"}, .log = log});
  EXPECT_EQ(result.output.size(), 1U << 20);
  EXPECT_THAT(result.output, EndsWith("end\n"));
  EXPECT_EQ(fs::file_size(log), 3000004U);
}

TEST(Process, SaysWhyItCannotStart) {
  EXPECT_THAT([] { run({.arguments = {"no-such-program"}}); },
              ThrowsMessage<Error>(HasSubstr("not on PATH")));
  EXPECT_THAT([] { run({.arguments = {"/dev/null"}}); },
              ThrowsMessage<Error>(HasSubstr("Permission denied")));
}

TEST(Process, IsReportedWithoutTheArgumentsThatAreHidden) {
  RecordingReporter reporter;
  run_program({.arguments = {"true", "plain"}}, reporter);
  run_program({.arguments = {"true", "secret"}, .shown_arguments = 1}, reporter);
  EXPECT_THAT(reporter.details, testing::ElementsAre("running true plain", "running true ..."));
}

}  // namespace
}  // namespace rockpack
