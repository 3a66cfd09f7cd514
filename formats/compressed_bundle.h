// The wrapping that --offload-compress puts around a whole offload bundle.
#pragma once

#include <string>

#include "base/content.h"

namespace rockpack {

constexpr uint64_t most_decompressed_bundle_bytes = uint64_t{16} << 30;

struct BundleCompression {
  enum class Method { zlib = 0, zstd = 1 };

  int version = 2;
  Method method = Method::zstd;
};

struct CompressedBundle {
  BundleCompression compression;
  Content stored;  // With its header.
  Content plain;   // Decompressed as it is read. Going back starts again from the beginning.
};

bool is_compressed_bundle(const Content& content);

// Runs through the stream once, in bounded memory, and throws unless it agrees with the header.
CompressedBundle read_compressed_bundle(const Content& content, const std::string& where);

Content compress_bundle(const Content& plain, BundleCompression compression);

}  // namespace rockpack
