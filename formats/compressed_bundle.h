// A compressed offload bundle, as clang's --offload-compress writes it: a small header, and then a whole
// plain bundle as one zlib or zstd stream.
#pragma once

#include <string>

#include "formats/decompressed.h"
#include "formats/write_settings.h"

namespace rockpack {

constexpr std::string_view compressed_bundle_magic = "CCOB";
constexpr uint64_t most_decompressed_bundle_bytes = uint64_t{16} << 30;

struct BundleCompression {
  int version = 2;
  StreamMethod method = StreamMethod::zstd;
};

struct CompressedBundle {
  BundleCompression compression;
  Content stored;  // The compressed bytes, including the header.
  std::shared_ptr<Decompressed> plain;
};

bool is_compressed_bundle(const Content& content);

// Reads only the header. The exception is version 1, whose header has no total size, so the stream has to be
// decompressed to find where it ends.
CompressedBundle read_compressed_bundle(const Content& content, const std::string& where);

class Spool;
// `reach` is how far back matches are likely to lie. The window, and so the memory, grows with it.
Content compress_bundle(const Content& plain, BundleCompression compression, uint64_t reach, Spool& spool,
                        bool is_best = false);
// Names the library versions and settings that the compressed bytes depend on, for use in cache keys.
std::string describe_bundle_compression();

}  // namespace rockpack
