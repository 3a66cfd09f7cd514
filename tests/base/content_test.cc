#include "base/content.h"

#include <gtest/gtest.h>

#include <random>

#include "base/error.h"
#include "base/file.h"

namespace rockpack {
namespace {

TEST(Content, FollowsAStringThroughRandomEdits) {
  std::mt19937 random(1);
  std::string expected(500, 'x');
  Content content = Content::of_bytes(expected);
  for (int step = 0; step < 500; ++step) {
    const size_t offset = random() % expected.size();
    const std::string bytes(random() % (expected.size() - offset), static_cast<char>(step % 3));
    const Content patch = step % 3 == 0 ? Content::of_zeros(bytes.size()) : Content::of_bytes(bytes);
    content = content.overwritten(offset, patch);
    expected.replace(offset, bytes.size(), bytes);
    ASSERT_EQ(content.text(), expected);
    ASSERT_EQ(content.slice(offset / 2, offset / 3).text(), expected.substr(offset / 2, offset / 3));
  }
}

TEST(Content, RefusesARangePastItsEnd) {
  const Content content = Content::of_bytes("abc");
  EXPECT_THROW(content.read(2, 2), Error);
  EXPECT_THROW(content.slice(1, UINT64_MAX), Error);
}

TEST(Content, NoticesAFileThatChanges) {
  const TemporaryFolder folder;
  write_file(folder.path() / "file", "old");
  const Content content = Content::of_file(folder.path() / "file");
  write_file(folder.path() / "file", "longer");
  EXPECT_THROW(content.text(), Error);
}

}  // namespace
}  // namespace rockpack
