// After `CCOB`, a u16 version and a u16 method, the header holds:
//   version 1:                  u32 plain size, hash
//   version 2: u32 total size,  u32 plain size, hash
//   version 3: u64 total size,  u64 plain size, hash
// The hash is the first 8 bytes of the plain bundle's MD5. No reader enforces it.
#include "formats/compressed_bundle.h"

#include <fmt/core.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <bit>

#include "base/digest.h"
#include "base/error.h"
#include "base/little_endian.h"
#include "formats/spool.h"
#include "formats/zstd_stream.h"

namespace rockpack {
namespace {

constexpr uint64_t block_size = uint64_t{1} << 18;
constexpr int least_bundle_window_log = 23;
constexpr int most_bundle_window_log = 27;

size_t size_width(int version) { return version == 3 ? 8 : 4; }
size_t header_size(int version) { return 16 + size_width(version) * (version == 1 ? 1 : 2); }

// The compressors also pass the plain bytes to `see`, so that the hash needs no second pass.
void compress_with_zstd(const Content& plain, uint64_t reach, bool is_best, const ByteSink& see,
                        const ByteSink& write) {
  const Borrowed<ZSTD_CCtx> context = borrow_zstd_compressor();
  if (is_best)
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, zstd_level_for(Compression::best));
  // Clang does this too, because kernels are alike but far apart.
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_enableLongDistanceMatching, 1);
  ZSTD_CCtx_setParameter(
      context.get(), ZSTD_c_windowLog,
      std::clamp(static_cast<int>(std::bit_width(reach)), least_bundle_window_log, most_bundle_window_log));
  ZSTD_CCtx_setPledgedSrcSize(context.get(), plain.size());
  std::string block(block_size, '\0');
  plain.for_each_block([&](std::string_view bytes) {
    see(bytes);
    feed_zstd(*context, bytes, false, block, write);
  });
  feed_zstd(*context, {}, true, block, write);
}

void compress_with_zlib(const Content& plain, bool is_best, const ByteSink& see, const ByteSink& write) {
  z_stream stream{};
  if (deflateInit(&stream, is_best ? Z_BEST_COMPRESSION : Z_DEFAULT_COMPRESSION) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ender(&stream, deflateEnd);
  std::string block(block_size, '\0');
  const auto feed = [&](std::string_view bytes, int flush) {
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
    stream.avail_in = static_cast<uInt>(bytes.size());
    do {
      stream.next_out = reinterpret_cast<Bytef*>(block.data());
      stream.avail_out = static_cast<uInt>(block.size());
      deflate(&stream, flush);
      write({block.data(), block.size() - stream.avail_out});
    } while (stream.avail_out == 0);
  };
  plain.for_each_block([&](std::string_view bytes) {
    see(bytes);
    feed(bytes, Z_NO_FLUSH);
  });
  feed({}, Z_FINISH);
}

}  // namespace

bool is_compressed_bundle(const Content& content) { return content.starts_with(compressed_bundle_magic); }

CompressedBundle read_compressed_bundle(const Content& content, const std::string& where) {
  const std::string header = content.read(0, std::min<uint64_t>(header_size(3), content.size()));
  const auto field = [&](size_t offset, size_t width) {
    if (offset + width > header.size()) throw Error(where + " is truncated: it ends inside its header");
    return little_endian_at(header, offset, width);
  };
  const int version = static_cast<int>(field(4, 2));
  if (version < 1 || version > 3)
    throw Error(fmt::format("{} is compressed in format {}, and rockpack reads 1 to 3", where, version));
  if (field(6, 2) > 1) throw Error(fmt::format("{} is compressed by unknown method {}", where, field(6, 2)));
  const auto method = static_cast<StreamMethod>(field(6, 2));

  const size_t width = size_width(version);
  const size_t start = header_size(version);
  const uint64_t total = version == 1 ? content.size() : field(8, width);
  const uint64_t plain_size = field(start - 8 - width, width);
  if (total > content.size() || total < start) {
    throw Error(fmt::format("{} is truncated or inconsistent: it claims {} bytes, and there are {}", where,
                            total, content.size()));
  }
  if (plain_size > most_decompressed_bundle_bytes) {
    throw Error(fmt::format("{} claims to decompress to {} bytes; the limit is {} GiB", where, plain_size,
                            most_decompressed_bundle_bytes >> 30));
  }

  auto plain = std::make_shared<Decompressed>(content.slice(start, total - start), method, plain_size, where);
  const uint64_t size = version == 1 ? start + plain->run_through({}, {}) : total;
  return {{version, method}, content.slice(0, size), std::move(plain)};
}

std::string describe_bundle_compression() {
  return fmt::format("zstd {}, windows of 2^{} to 2^{}, zlib {}", ZSTD_versionString(),
                     least_bundle_window_log, most_bundle_window_log, zlibVersion());
}

Content compress_bundle(const Content& plain, BundleCompression compression, uint64_t reach, Spool& spool,
                        bool is_best) {
  Hasher md5(Hasher::Algorithm::md5);
  Content body;
  const ByteSink hash = [&](std::string_view bytes) { md5.update(bytes); };
  const ByteSink write = [&](std::string_view bytes) { body.append(spool.add(bytes)); };
  if (compression.method == StreamMethod::zstd) {
    compress_with_zstd(plain, reach, is_best, hash, write);
  } else {
    compress_with_zlib(plain, is_best, hash, write);
  }

  const int version = compression.version;
  std::string header(compressed_bundle_magic);
  append_little_endian(header, version, 2);
  append_little_endian(header, static_cast<uint64_t>(compression.method), 2);
  if (version > 1) append_little_endian(header, header_size(version) + body.size(), size_width(version));
  append_little_endian(header, plain.size(), size_width(version));
  Content bundle = Content::of_bytes(header + md5.finish().substr(0, 8));
  bundle.append(body);
  return bundle;
}

}  // namespace rockpack
