#include "base/digest.h"
#include "base/parallel.h"
#include "formats/unpack.h"
#include "formats/zip/deflate.h"
#include "formats/zip/incompressible.h"
#include "formats/zip/inflate_index.h"
#include "formats/zip/reader.h"
#include "tests/formats/samples.h"

namespace rockpack {
namespace {

constexpr size_t chunk = deflate_chunk_size;

class Zip : public testing::Test {
 protected:
  ~Zip() override { limit_jobs(0); }

  // Pieces of a file, owned bytes and zeros, with sizes around every threshold of the writer.
  std::vector<ZipEntry> random_entries(uint64_t seed) const {
    const fs::path source = folder_.path() / "source";
    write_file(source, sample_bytes(seed, 3 * chunk));
    std::mt19937_64 random(seed);
    std::vector<ZipEntry> entries;
    for (const size_t size :
         std::vector<size_t>{0, 1, 300, 70'000, chunk / 8, chunk, 9, chunk + 1, 2 * chunk, 3 * chunk - 5}) {
      Content content = Content::of_file(source).slice(0, size);
      for (int edit = 0; edit < 4 && size > 0; ++edit) {
        const size_t length = random() % (size / 8 + 1);
        const Content bytes =
            edit % 2 == 0 ? Content::of_zeros(length) : Content::of_bytes(sample_bytes(random(), length));
        content = content.overwritten(random() % (size - length), bytes);
      }
      entries.push_back({"dé/" + std::to_string(size), content, random() % 2 == 0, random() % 5 == 0});
    }
    return entries;
  }

  // A member of a zip on disk.
  ZipMember member_of(const std::string& bytes, const WriteSettings& settings = {},
                      bool stored = false) const {
    write_zip(input_, {{.path = "lib.so", .content = Content::of_bytes(bytes), .stored = stored}}, settings);
    return read_zip(input_).front();
  }

  TemporaryFolder folder_;
  fs::path input_ = folder_.path() / "in.zip";
  fs::path path_ = folder_.path() / "out.zip";
};

TEST_F(Zip, StoredChunksAndDeflatedOnesMakeOneStream) {
  const std::string text(chunk, 'a');
  for (const std::string& bytes :
       {noise(1, chunk) + text + noise(2, chunk / 2), text + noise(3, chunk) + "end"}) {
    const ZipMember member = member_of(bytes);
    EXPECT_TRUE(member.content.text() == bytes);
    EXPECT_LT(fs::file_size(input_), bytes.size() - chunk * 99 / 100);
  }
}

TEST(Incompressible, IsNoiseAndNothingThatDeflateWouldShrink) {
  EXPECT_TRUE(looks_incompressible(noise(1, chunk)));
  EXPECT_TRUE(looks_incompressible(noise(2, 100'001)));
  std::string repeated;
  std::string counting;
  while (repeated.size() < chunk) repeated += noise(3, 20'011);
  while (counting.size() < chunk) counting += static_cast<char>(counting.size());
  EXPECT_FALSE(looks_incompressible(repeated));
  EXPECT_FALSE(looks_incompressible(counting));
  EXPECT_FALSE(
      looks_incompressible(noise(4, chunk / 2) + std::string(chunk / 16, ' ') + noise(5, chunk / 2)));
  EXPECT_FALSE(looks_incompressible(to_base64(noise(6, chunk))));
}

TEST_F(Zip, AnyContentReadsBackTheSame) {
  for (uint64_t seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    const std::vector<ZipEntry> entries = random_entries(seed);
    const WrittenZip written = write_zip(path_, entries, {.compression = static_cast<Compression>(seed % 3)});
    const std::vector<ZipMember> members = read_zip(path_);
    ASSERT_EQ(members.size(), entries.size());
    for (size_t i = 0; i < entries.size(); ++i) {
      EXPECT_EQ(members[i].path, entries[i].path);
      EXPECT_EQ(members[i].executable, entries[i].executable);
      EXPECT_TRUE(members[i].content.text() == entries[i].content.text()) << entries[i].path;
      EXPECT_EQ(written.members[i], sha256(entries[i].content));
    }
    EXPECT_EQ(written.digests.sha256, sha256(read_file(path_)));
  }
}

TEST_F(Zip, ShortChunksOfEveryBlockKindJoin) {
  // Tiny chunks give stored and fixed blocks, ending on every bit of a byte. zlib checks the result.
  std::string stream;
  std::string expected;
  for (uint64_t seed = 0; seed < 400; ++seed) {
    const std::string bytes = sample_bytes(seed, 1 + seed * seed / 8);
    stream += deflate_open_ended(bytes, static_cast<Compression>(seed % 3));
    expected += bytes;
  }
  stream += deflate_whole("", Compression::fast);
  std::string inflated(expected.size(), '\0');
  InflateIndex index(Content::of_bytes(stream), expected.size(), "stream", [](auto...) {});
  index.read(0, inflated);
  EXPECT_TRUE(inflated == expected);
}

TEST_F(Zip, BytesDoNotDependOnJobs) {
  const std::vector<ZipEntry> entries = random_entries(7);
  limit_jobs(1);
  const std::string alone = write_zip(path_, entries).digests.sha256;
  for (const unsigned jobs : {2, 7}) {
    limit_jobs(jobs);
    EXPECT_EQ(write_zip(path_, entries).digests.sha256, alone) << jobs;
  }
}

TEST_F(Zip, ProgressAddsUpToTheUnpackedSize) {
  std::vector<ZipEntry> entries = random_entries(8);
  entries.push_back({"copied", member_of(sample_bytes(8, 2 * chunk)).content});
  std::atomic<uint64_t> reported = 0;
  uint64_t total = 0;
  for (const ZipEntry& entry : entries) total += entry.content.size();
  write_zip(path_, entries, {.on_progress = [&](uint64_t bytes) { reported += bytes; }});
  EXPECT_EQ(reported, total);
}

TEST_F(Zip, StreamedMemberAndMd5) {
  OutputFile output(path_);
  ZipWriter writer(output, {}, true);
  writer.add_stream("stream", [](const ByteSink& sink) {
    for (const char* part : {"one ", "", "two"}) sink(part);
  });
  const ArchiveDigests digests = writer.finish();
  output.commit();
  EXPECT_EQ(read_zip(path_).front().content.text(), "one two");
  Hasher md5(Hasher::Algorithm::md5);
  md5.update(read_file(path_));
  EXPECT_EQ(digests.md5, md5.finish());
  EXPECT_EQ(digests.sha256, sha256(read_file(path_)));
}

TEST_F(Zip, RefusesPathsThatInstallersRefuse) {
  for (const std::string path : {"../up", "/root", "a/../../b", "", "folder/"})
    expect_error([&] { write_zip(path_, {{.path = path}}); }, "escapes");
  for (const std::string path : {"new\nline", "latin-\xe9"})
    expect_error([&] { write_zip(path_, {{.path = path}}); }, "not printable UTF-8");
  expect_error([&] { write_zip(path_, {{.path = "a"}, {.path = "a"}}); }, "two files would have the path a");
  EXPECT_TRUE(fs::is_empty(folder_.path()));
}

TEST_F(Zip, DeflatedMembersAreReadAtAnyOffsetFromManyThreads) {
  // More members than keep an index, so that some lose theirs.
  limit_jobs(4);
  const std::string bytes = sample_bytes(9, 5 * chunk / 2);
  std::vector<ZipEntry> entries;
  for (int i = 0; i < 12; ++i) entries.push_back({std::to_string(i), Content::of_bytes(bytes)});
  write_zip(path_, entries, {.compression = Compression::fast});
  const std::vector<ZipMember> members = read_zip(path_);
  parallel_for(100, [&](size_t seed) {
    std::mt19937_64 random(seed);
    const size_t offset = random() % bytes.size();
    const size_t size = random() % std::min(chunk + 9, bytes.size() - offset);
    const Content& content = members[random() % 2 == 0 ? 0 : random() % members.size()].content;
    EXPECT_TRUE(content.read(offset, size) == bytes.substr(offset, size)) << offset << " " << size;
  });
}

TEST_F(Zip, UnchangedMembersAreCopiedExceptAtBest) {
  for (const size_t size : {chunk / 16, 3 * chunk}) {
    const std::string bytes = sample_bytes(10, size);
    const Content content = member_of(bytes, {.compression = Compression::fast}).content;
    EXPECT_EQ(write_zip(path_, {{"lib.so", content}}).members.front(), sha256(bytes));
    EXPECT_TRUE(read_file(path_) == read_file(input_));
    write_zip(path_, {{"lib.so", content}}, {.compression = Compression::best});
    EXPECT_LT(fs::file_size(path_), fs::file_size(input_));
  }
}

TEST_F(Zip, EveryWayOfPackingChecksTheSource) {
  const std::vector<std::function<void(const Content&)>> ways = {
      [&](const Content& whole) { write_zip(path_, {{"copied", whole}}); },
      [&](const Content& whole) { write_zip(path_, {{"cut", whole.slice(0, whole.size() / 2)}}); },
      [&](const Content& whole) {
        write_zip(path_, {{"edited", whole.overwritten(5, Content::of_bytes("x"))}});
      },
      [&](const Content& whole) { write_tar({{.path = "a", .content = whole}}, {}, [](auto) {}); },
      [&](const Content& whole) {
        unpack_entries({{.path = "a", .content = whole}}, folder_.path() / "unpacked");
      }};
  for (const size_t size : {size_t{5000}, 5 * chunk / 2}) {
    for (const bool stored : {false, true}) {
      member_of(sample_bytes(11, size), {.compression = Compression::fast}, stored);
      for (const auto& pack : ways) {
        const ZipMember member = read_zip(input_).front();
        expect_sha256(member, sha256("something else"));
        expect_error([&] { pack(member.content); },
                     "lib.so in " + input_.string() + " does not have the SHA-256");
      }
      flip_byte(input_, fs::file_size(input_) - 100);
      for (const auto& pack : ways)
        expect_error([&] { pack(read_zip(input_).front().content); },
                     "lib.so in " + input_.string() + " is corrupt");
    }
  }
}

TEST_F(Zip, NoDamageGivesWrongBytes) {
  const std::string bytes = sample_bytes(12, 200) + std::string(200, 'a');
  member_of(bytes);
  const std::string sound = read_file(input_);
  size_t refused = 0;
  for (size_t offset = 0; offset < sound.size(); ++offset) {
    write_file(path_, sound.substr(0, offset));
    EXPECT_THROW(read_zip(path_), Error);
    write_file(path_, sound);
    flip_byte(path_, offset);
    try {
      EXPECT_EQ(read_zip(path_).at(0).content.text(), bytes) << offset;
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, sound.size() / 2);
}

TEST(Parallel, ThrowsTheFailureOfTheLowestIndex) {
  expect_error(
      [] {
        parallel_for(1000, [](size_t i) {
          if (i >= 17) throw Error("at " + std::to_string(i) + ".");
        });
      },
      "at 17.");
}

}  // namespace
}  // namespace rockpack
