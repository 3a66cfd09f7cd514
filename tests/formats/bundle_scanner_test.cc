#include "formats/bundle_scanner.h"

#include <atomic>

#include "base/cache.h"
#include "formats/cache_folder.h"
#include "tests/formats/samples.h"

namespace rockpack {
namespace {

constexpr size_t payload_size = 700'001;

struct CountingSource : Source {
  explicit CountingSource(std::string all) : bytes(std::move(all)) {}
  uint64_t size() const override { return bytes.size(); }
  void read(uint64_t offset, std::span<char> out) const override {
    read_bytes += bytes.copy(out.data(), out.size(), offset);
  }

  std::string bytes;
  mutable std::atomic<uint64_t> read_bytes = 0;
};

class Scanning : public testing::Test {
 protected:
  Scanning() {
    std::vector<BundleEntry> entries;
    for (uint64_t i = 0; i < 4; ++i)
      entries.push_back(
          {.id = "hip-gfx" + std::to_string(i), .payload = Content::of_bytes(noise(i, payload_size))});
    Spool spool;
    source_ = std::make_shared<CountingSource>(compress_bundle(make_bundle(entries, 1), {}, 0, spool).text());
  }

  // As the cache knows an unchanged file, which it need not read to hash it.
  Content stored() const { return with_identity(Content::of_source(source_), "unchanged"); }

  std::vector<Bundle> scan(const std::vector<KeptEntries>& choices, const WriteSettings& settings) {
    Bundle bundle = read_bundle(stored(), "bundle");
    source_->read_bytes = 0;
    BundleScanner scanner(settings);
    std::vector<Bundle> thinned = scanner.scan(bundle, choices);
    scanner.finish();
    for (uint64_t i = 0; i < bundle.entries.size(); ++i) EXPECT_EQ(bundle.entries[i].head, noise(i, 64));
    for (const Bundle& each : thinned) expect_sound(each);
    return thinned;
  }

  static void expect_sound(const Bundle& thinned) {
    Bundle again = read_bundle(thinned.stored, "thinned");
    check_stream(again);
    ASSERT_EQ(again.entries.size(), thinned.entries.size());
    for (size_t i = 0; i < again.entries.size(); ++i) {
      EXPECT_EQ(again.entries[i].id, thinned.entries[i].id);
      EXPECT_TRUE(again.entries[i].payload.text() == noise(again.entries[i].id.back() - '0', payload_size));
    }
  }

  const KeptEntries first_{true, false, false, false};
  const KeptEntries middle_{false, true, true, false};
  const KeptEntries last_{false, false, false, true};
  std::shared_ptr<CountingSource> source_;
  TemporaryFolder folder_;
  WriteSettings cached_{.cache_folder = folder_.path()};
};

TEST_F(Scanning, ATableIsReadWithoutWhatLiesBehindIt) {
  EXPECT_EQ(read_bundle(stored(), "bundle").entries.size(), 4);
  EXPECT_LT(source_->read_bytes, payload_size);
}

TEST_F(Scanning, OneRunServesEveryChoiceInAnyOrder) {
  EXPECT_EQ(scan({last_, first_, middle_, last_}, {}).size(), 4);
  EXPECT_LE(source_->read_bytes, source_->size());
}

TEST_F(Scanning, ChoicesMayShareAnEntry) {
  const std::vector<Bundle> thinned =
      scan({middle_, {true, false, true, false}, {true, true, true, true}}, {});
  EXPECT_EQ(thinned[1].entries.size(), 2);
  EXPECT_TRUE(thinned[2].stored.text() == source_->bytes);
}

TEST_F(Scanning, AWarmCacheSavesTheRunAndGivesTheSameBytes) {
  const std::string plain = scan({middle_}, {})[0].stored.text();
  const Content cold = scan({middle_}, cached_)[0].stored;
  const Content warm = scan({middle_}, cached_)[0].stored;
  EXPECT_EQ(source_->read_bytes, 0);
  EXPECT_TRUE(cold.text() == plain && warm.text() == plain);
  EXPECT_EQ(fingerprint_of(warm), fingerprint_of(cold));
  EXPECT_NE(fingerprint_of(scan({first_}, cached_)[0].stored),
            fingerprint_of(scan({last_}, cached_)[0].stored));
}

TEST_F(Scanning, WhatWasTakenFromTheCacheOutlivesIt) {
  scan({first_}, cached_);
  const Bundle warm = scan({first_}, cached_)[0];
  EXPECT_EQ(trim_cache(folder_.path(), 0).entries, 2);
  expect_sound(warm);
}

TEST_F(Scanning, AnyDamagedEntryOfTheCacheIsMadeAgain) {
  scan({first_}, cached_);
  for (const fs::path& path : list_cache_files(folder_.path())) {
    for (const uint64_t offset : {uint64_t{0}, fs::file_size(path) / 2, fs::file_size(path) - 1}) {
      flip_byte(path, offset);
      scan({first_}, cached_);
      EXPECT_GT(source_->read_bytes, 0) << path << offset;
    }
  }
}

TEST_F(Scanning, ACacheThatIsOnlyReadStaysEmpty) {
  cached_.fills_cache = false;
  scan({first_}, cached_);
  EXPECT_TRUE(fs::is_empty(folder_.path()));
}

TEST(BundleScanner, LargeEntriesThatAreAlikeStillMatchEachOther) {
  const Content code = Content::of_bytes(noise(1, 17 << 20));
  Spool spool;
  const Content plain = make_bundle(
      {{"hip-gfx1", "", code}, {"hip-gfx2", "", code}, {"hip-gfx3", "", code}, {"hip-gfx4", "", code}}, 1);
  Bundle bundle = read_bundle(compress_bundle(plain, {}, code.size(), spool), "bundle");
  const Bundle thinned = BundleScanner({}).scan(bundle, {{true, true, false, false}})[0];
  EXPECT_LT(thinned.stored.size(), code.size() * 101 / 100);
}

}  // namespace
}  // namespace rockpack
