#include "base/cache.h"

#include <fcntl.h>

#include <fstream>
#include <thread>

#include "base/digest.h"
#include "formats/cache_folder.h"
#include "formats/zip/deflate.h"
#include "formats/zip/member_cache.h"
#include "tests/formats/samples.h"

namespace rockpack {
namespace {

// A file that counts how much of it was read.
class WatchedFile : public FileSource {
 public:
  using FileSource::FileSource;
  void read(uint64_t offset, std::span<char> out) const override {
    bytes_read += out.size();
    FileSource::read(offset, out);
  }

  mutable std::atomic<uint64_t> bytes_read = 0;
};

class Cache : public testing::Test {
 protected:
  Cache() { write_file(library_, bytes_); }

  // Packs the library with an edit, checks the zip against one made without a cache, and returns how many
  // bytes of the library were read.
  uint64_t pack(const std::string& edit = "rpath") const {
    const auto edited = [&](const Content& file) { return file.overwritten(100, Content::of_bytes(edit)); };
    const auto file = std::make_shared<WatchedFile>(library_);
    const WrittenZip cached =
        write_zip(folder_.path() / "a.zip", {{"lib.so", edited(Content::of_source(file))}}, settings_);
    const WrittenZip plain =
        write_zip(folder_.path() / "b.zip", {{"lib.so", edited(Content::of_file(library_))}},
                  {.compression = settings_.compression});
    EXPECT_EQ(cached.digests.sha256, plain.digests.sha256);
    EXPECT_EQ(cached.digests.sha256, sha256(read_file(folder_.path() / "a.zip")));
    EXPECT_EQ(cached.members.front(), plain.members.front());
    return file->bytes_read;
  }

  void wait_until_ctime_is_trusted() const {
    for (int i = 0; i < 30 && fingerprint_of(Content::of_file(library_)).empty(); ++i)
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }

  std::vector<fs::path> files(std::string_view extension = cached_member_extension) const {
    std::vector<fs::path> paths = list_cache_files(settings_.cache_folder);
    std::erase_if(paths, [&](const fs::path& path) { return path.extension() != extension; });
    return paths;
  }

  static inline const std::string bytes_ = sample_bytes(1, 4'500'000);
  const uint64_t once_ = bytes_.size() - 5;
  TemporaryFolder folder_;
  fs::path library_ = folder_.path() / "lib.so";
  WriteSettings settings_{.compression = Compression::fast, .cache_folder = folder_.path() / "cache"};
};

TEST_F(Cache, ReadsASourceOnceAndNoticesAHiddenChange) {
  wait_until_ctime_is_trusted();
  EXPECT_EQ(pack(), once_);
  EXPECT_EQ(pack(), 0);

  flip_byte(files(cached_source_extension).at(0), 3);
  EXPECT_EQ(pack(), once_);

  const auto modified = fs::last_write_time(library_);
  File(library_, O_WRONLY).write_at(2'000'000, "changed");
  fs::last_write_time(library_, modified);
  wait_until_ctime_is_trusted();
  EXPECT_GT(pack(), 0);
  EXPECT_EQ(files().size(), 2);
}

TEST_F(Cache, KeepsNoChunkThatDidNotShrink) {
  constexpr size_t chunk = 1 << 20;
  write_file(library_, bytes_.substr(0, chunk) + noise(1, 2 * chunk) + bytes_.substr(chunk, chunk));
  wait_until_ctime_is_trusted();
  pack();
  EXPECT_LT(fs::file_size(files().at(0)), 2 * chunk);
  EXPECT_EQ(pack(), 2 * chunk);
}

TEST_F(Cache, SuppliesTheChunksThatAChangedFileStillHas) {
  pack();
  const std::string second = bytes_.substr(deflate_chunk_size, deflate_chunk_size);
  const std::string moved = second + sample_bytes(2, deflate_chunk_size) + second;
  const std::optional<CachedMember> earlier = MemberCache(settings_).find_earlier("lib.so", moved.size());
  ASSERT_TRUE(earlier);
  std::string chunk;
  EXPECT_TRUE(earlier->read_chunk_of(second, crc32_of(second), /*is_last=*/false, chunk));
  EXPECT_EQ(chunk, deflate_open_ended(second, settings_.compression));
  EXPECT_FALSE(earlier->read_chunk_of(second, crc32_of(second), /*is_last=*/true, chunk));
  EXPECT_FALSE(earlier->read_chunk_of(sample_bytes(2, second.size()), crc32_of(second), false, chunk));

  write_file(library_, bytes_.substr(0, deflate_chunk_size) + moved);
  pack();
}

TEST_F(Cache, IsKeyedByEditsAndSettings) {
  pack();
  pack();
  EXPECT_EQ(files().size(), 1);
  pack("other");
  EXPECT_EQ(files().size(), 2);
  settings_.compression = Compression::standard;
  pack();
  EXPECT_EQ(files().size(), 3);
}

TEST_F(Cache, WorksWhenRestoredBesideNewCopiesOfTheSources) {
  pack();
  fs::copy(settings_.cache_folder, folder_.path() / "restored", fs::copy_options::recursive);
  settings_.cache_folder = folder_.path() / "restored";
  library_ = folder_.path() / "elsewhere/lib.so";
  write_file(library_, bytes_);
  // One pass to hash it, and no second one to compress it.
  EXPECT_EQ(pack(), once_);
}

TEST_F(Cache, ChecksWhatItReadsBack) {
  pack();
  const fs::path entry = files().at(0);
  const std::string sound = read_file(entry);
  for (const size_t offset :
       {size_t{0}, sound.size() / 2, sound.size() - 50, sound.size() - 34, sound.size() - 1}) {
    write_file(entry, sound);
    flip_byte(entry, offset);
    pack();
  }
  for (const size_t size : {size_t{0}, sound.size() / 2}) {
    write_file(entry, sound.substr(0, size));
    pack();
    EXPECT_TRUE(read_file(entry) == sound);
  }
  // A valid cache entry, stored under the name of another.
  pack("other");
  for (const fs::path& path : files()) write_file(path, sound);
  pack("other");
}

TEST_F(Cache, DropsTheLeastRecentlyUsedPastItsLimit) {
  pack("first");
  const fs::path first = files().at(0);
  settings_.cache_limit = fs::file_size(first) * 5 / 2;
  pack("later");
  for (const fs::path& path : files())
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::minutes(1));
  pack("first");
  pack("third");
  EXPECT_EQ(files().size(), 2);
  EXPECT_TRUE(fs::exists(first));
  EXPECT_LE(cache_usage(settings_.cache_folder).bytes, settings_.cache_limit);
}

TEST_F(Cache, RemovesOldDraftsAndKeepsOtherFiles) {
  const fs::path inner = settings_.cache_folder / cache_version_folder;
  fs::create_directories(inner);
  // These are another machine's, so only their age says whether they are in use.
  const fs::path old = inner / ".rockpack-old.part";
  for (const fs::path& path : {old, inner / ".rockpack-new.part", inner / "notes.txt"})
    std::ofstream(path) << "x";
  fs::last_write_time(old, fs::last_write_time(old) - std::chrono::hours(25));
  pack();
  EXPECT_THAT(files(".part"), testing::ElementsAre(inner / ".rockpack-new.part"));
  EXPECT_EQ(trim_cache(settings_.cache_folder, 0).entries, 1);
  EXPECT_EQ(cache_usage(settings_.cache_folder).bytes, 0);
  EXPECT_TRUE(fs::exists(inner / "notes.txt"));
}

TEST_F(Cache, ThatCannotBeWrittenDoesNotStopABuild) {
  write_file(settings_.cache_folder, "a file where the folder should be");
  EXPECT_EQ(pack(), once_);
}

}  // namespace
}  // namespace rockpack
