#include <fmt/core.h>

#include "base/digest.h"
#include "base/parallel.h"
#include "formats/unpack.h"
#include "tests/formats/samples.h"

namespace rockpack {
namespace {

using Kind = TarEntry::Kind;

std::string tar_of(const std::vector<TarEntry>& entries) {
  std::string bytes;
  write_tar(entries, {}, [&](std::string_view more) { bytes += more; });
  return bytes;
}

// A ustar header with no data, for the archives that write_tar refuses to make.
std::string raw_header(const std::string& path, char type, const std::string& link = "",
                       const std::string& size = "0") {
  std::string header(512, '\0');
  const auto put = [&](size_t offset, const std::string& text) { header.replace(offset, text.size(), text); };
  put(0, path);
  put(100, "0000644");
  put(124, size);
  put(148, std::string(8, ' ') + type + link);
  put(257, std::string("ustar\0"
                       "00",
                       8));
  unsigned sum = 0;
  for (const unsigned char byte : header) sum += byte;
  put(148, fmt::format("{:06o}", sum) + '\0');
  return header;
}

class Tar : public testing::Test {
 protected:
  Tar() { write_file(outside_ / "kept", "kept"); }
  ~Tar() override {
    limit_jobs(0);
    EXPECT_EQ(read_file(outside_ / "kept"), "kept");
    EXPECT_EQ(std::distance(fs::directory_iterator(outside_), {}), 1);
  }

  void unpack(const std::string& archive) const {
    unpack_tar(Content::of_bytes(archive + std::string(1024, '\0')), "sample.tar", inside_);
  }

  TemporaryFolder folder_;
  fs::path inside_ = folder_.path() / "inside";
  fs::path outside_ = folder_.path() / "outside";
};

TEST_F(Tar, AnyContentReadsBackTheSame) {
  std::vector<TarEntry> entries = {{.path = "empty", .kind = Kind::folder},
                                   {.path = "lib/ünï.so", .kind = Kind::symlink, .link_target = "ünï.so.1"}};
  for (uint64_t seed = 0; seed < 12; ++seed) {
    Content content = Content::of_bytes(sample_bytes(seed, seed * seed * seed * 999));
    content.append(Content::of_zeros(seed * 511));
    entries.push_back(
        {.path = "lib/é" + std::string(seed * 20, 'n'), .content = content, .executable = seed % 2 == 0});
  }
  std::string bytes;
  const auto packed = write_tar(entries, {}, [&](std::string_view more) { bytes += more; });
  const std::vector<TarEntry> members = unpack_tar(Content::of_bytes(bytes), "sample", inside_);
  ASSERT_EQ(members.size(), entries.size());
  EXPECT_TRUE(fs::is_directory(inside_ / "empty"));
  EXPECT_EQ(fs::read_symlink(inside_ / "lib/ünï.so"), "ünï.so.1");
  for (size_t i = 2; i < entries.size(); ++i) {
    const fs::path path = inside_ / entries[i].path;
    EXPECT_EQ(members[i].path, entries[i].path);
    EXPECT_TRUE(read_file(path) == entries[i].content.text()) << path;
    EXPECT_EQ((fs::status(path).permissions() & fs::perms::owner_exec) != fs::perms::none,
              entries[i].executable);
    EXPECT_EQ(packed[i], sha256(entries[i].content));
  }
}

TEST_F(Tar, ZstdBytesDoNotDependOnJobs) {
  const Content sample = Content::of_bytes(sample_bytes(1, 3'000'000));
  std::vector<TarEntry> entries;
  for (size_t i = 0; i < 10; ++i)
    entries.push_back({.path = std::to_string(i), .content = sample.slice(i * 99'999, 2'000'000)});
  limit_jobs(1);
  const std::string alone = tar_of(entries);
  limit_jobs(5);
  EXPECT_TRUE(tar_of(entries) == alone);
}

TEST_F(Tar, AFailingSinkStopsTheWriter) {
  const std::vector<TarEntry> entries = {
      {.path = "a", .content = Content::of_bytes(sample_bytes(2, 3'000'000))}};
  expect_error([&] { write_tar(entries, {}, [](auto) { throw Error("disk full"); }); }, "disk full");
}

TEST_F(Tar, PathsNeverLeaveTheFolder) {
  expect_error([&] { unpack(raw_header("../outside/new", '0')); }, "escapes");
  expect_error([&] { unpack(raw_header((outside_ / "new").string(), '0')); }, "escapes");
  expect_error([&] { unpack_entries({{.path = "../outside/new"}}, inside_); }, "escapes");
  expect_error([&] { unpack(raw_header("device", '3')); }, "not a file, a folder, a symlink or a hard link");
}

TEST_F(Tar, LinksAreNeverFollowed) {
  expect_error([&] { unpack(raw_header("door", '2', "../outside") + raw_header("door/new", '0')); },
               "is a symlink");
  expect_error([&] { unpack_entries({{.path = "door/new"}}, inside_); }, "is a symlink");
  expect_error([&] { unpack(raw_header("twin", '1', "door/kept")); }, "no earlier file");
  expect_error([&] { unpack(raw_header("twin", '1', "../outside/kept")); }, "escapes");
  expect_error(
      [&] {
        unpack_entries({{.path = "d", .kind = Kind::symlink, .link_target = "../outside"}, {.path = "d/new"}},
                       inside_);
      },
      "cannot replace");
  unpack(raw_header("file", '2', "../outside/kept") + raw_header("./file", '0') +
         raw_header("twin", '1', "./file"));
  EXPECT_EQ(fs::hard_link_count(inside_ / "file"), 2);
}

TEST_F(Tar, RefusesWhatIsCutShortOrPastTheLimit) {
  const std::string whole = tar_of({{.path = "a", .content = Content::of_bytes(sample_bytes(3, 500'000))}});
  expect_error([&] { unpack_tar(Content::of_bytes(whole.substr(0, whole.size() / 2)), "half", inside_); },
               "half is corrupt");
  expect_error([&] { unpack_tar(Content::of_bytes("no tar at all"), "text", inside_); }, "text is corrupt");
  // A size with its top bit set is in base 256: this one is a terabyte.
  expect_error([&] { unpack(raw_header("huge", '0', "", std::string("\x80\0\0\0\0\0\1\0\0\0\0\0", 12))); },
               "more than the limit");
}

}  // namespace
}  // namespace rockpack
