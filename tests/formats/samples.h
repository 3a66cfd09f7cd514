// Seeded bytes, and zips made of them, for the archive tests.
#pragma once

#include <gmock/gmock.h>

#include <random>

#include "base/error.h"
#include "formats/zip/writer.h"

namespace rockpack {

// Runs of noise, zeros, few letters and repeats, so that deflate uses every kind of block and long codes.
inline std::string sample_bytes(uint64_t seed, size_t size) {
  std::mt19937_64 random(seed);
  std::string bytes;
  while (bytes.size() < size) {
    const size_t length = 1 + random() % (size_t{1} << random() % 18);
    const uint64_t kind = random() % 4;
    if (kind == 0) {
      bytes.append(length, '\0');
    } else if (kind == 1 && !bytes.empty()) {
      bytes += bytes.substr(bytes.size() - 1 - random() % std::min<size_t>(bytes.size(), 40'000), length);
    } else {
      for (size_t i = 0; i < length; i += 8) {
        uint64_t word = random();
        if (kind != 2) word &= random() & 0x0f0f0f0f0f0f0f0f;
        bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
      }
    }
  }
  bytes.resize(size);
  return bytes;
}

inline std::string noise(uint64_t seed, size_t size) {
  std::mt19937_64 random(seed);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

struct WrittenZip {
  std::vector<std::string> members;
  ArchiveDigests digests;
};

inline WrittenZip write_zip(const fs::path& path, const std::vector<ZipEntry>& entries,
                            const WriteSettings& settings = {}) {
  OutputFile output(path);
  ZipWriter writer(output, settings);
  WrittenZip written{writer.add(entries), writer.finish()};
  output.commit();
  return written;
}

inline void flip_byte(const fs::path& path, uint64_t offset) {
  std::string bytes = read_file(path);
  bytes.at(offset) ^= 0x55;
  write_file(path, bytes);
}

inline void expect_error(const std::function<void()>& action, const std::string& words) {
  EXPECT_THAT(action, testing::ThrowsMessage<Error>(testing::HasSubstr(words)));
}

}  // namespace rockpack
