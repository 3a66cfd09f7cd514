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
#include <mutex>

#include "base/digest.h"
#include "base/error.h"
#include "base/little_endian.h"

namespace rockpack {
namespace {

using Method = BundleCompression::Method;

constexpr std::string_view magic = "CCOB";
constexpr uint64_t block_size = uint64_t{1} << 16;

size_t size_width(int version) { return version == 3 ? 8 : 4; }
size_t header_size(int version) { return 16 + size_width(version) * (version == 1 ? 1 : 2); }

// One pass over a zlib or zstd stream, whose end need not be the end of `input`.
class Decompressor {
 public:
  Decompressor(Content input, Method method, std::string where)
      : input_(std::move(input)), where_(std::move(where)) {
    if (method == Method::zstd) zstd_.reset(ZSTD_createDCtx());
    if (method == Method::zstd ? !zstd_ : inflateInit(&zlib_) != Z_OK) throw std::bad_alloc();
  }
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor() {
    if (!zstd_) inflateEnd(&zlib_);
  }

  uint64_t consumed() const { return fetched_ - pending_.size(); }
  uint64_t produced() const { return produced_; }

  // Fills less than all of `out` only where the stream ends.
  void read(std::span<char> out) {
    while (!out.empty() && !ended_) {
      if (pending_.empty()) {
        block_ = input_.read(fetched_, std::min(block_size, input_.size() - fetched_));
        fetched_ += block_.size();
        pending_ = block_;
      }
      const bool starved = pending_.empty();
      const size_t count = step(out.first(std::min(block_size, out.size())));
      if (starved && count == 0 && !ended_)
        throw Error(where_ + " is truncated: its compressed data ends early");
      produced_ += count;
      out = out.subspan(count);
    }
  }

  void skip_to(uint64_t offset) {
    std::string discarded(block_size, '\0');
    while (produced_ < offset && !ended_)
      read(std::span(discarded).first(std::min(block_size, offset - produced_)));
  }

 private:
  size_t step(std::span<char> out) {
    if (zstd_) {
      ZSTD_inBuffer from{pending_.data(), pending_.size(), 0};
      ZSTD_outBuffer to{out.data(), out.size(), 0};
      const size_t status = ZSTD_decompressStream(zstd_.get(), &to, &from);
      if (ZSTD_isError(status)) refuse(ZSTD_getErrorName(status));
      ended_ = status == 0;
      pending_ = pending_.subspan(from.pos);
      return to.pos;
    }
    zlib_.next_in = reinterpret_cast<Bytef*>(pending_.data());
    zlib_.avail_in = static_cast<uInt>(pending_.size());
    zlib_.next_out = reinterpret_cast<Bytef*>(out.data());
    zlib_.avail_out = static_cast<uInt>(out.size());
    const int status = inflate(&zlib_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) refuse(zError(status));
    ended_ = status == Z_STREAM_END;
    pending_ = pending_.last(zlib_.avail_in);
    return out.size() - zlib_.avail_out;
  }

  [[noreturn]] void refuse(const char* why) const {
    throw Error(fmt::format("{} is inconsistent: it does not decompress ({})", where_, why));
  }

  Content input_;
  std::string where_;
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> zstd_{nullptr, ZSTD_freeDCtx};
  z_stream zlib_{};
  std::string block_;
  std::span<char> pending_;
  uint64_t fetched_ = 0;
  uint64_t produced_ = 0;
  bool ended_ = false;
};

class DecompressedSource : public Source {
 public:
  DecompressedSource(Content input, Method method, uint64_t size, std::string where)
      : input_(std::move(input)), method_(method), size_(size), where_(std::move(where)) {}

  uint64_t size() const override { return size_; }
  void read(uint64_t offset, std::span<char> out) const override {
    const std::lock_guard lock(mutex_);
    if (!stream_ || stream_->produced() > offset)
      stream_ = std::make_unique<Decompressor>(input_, method_, where_);
    stream_->skip_to(offset);
    stream_->read(out);
    if (stream_->produced() != offset + out.size()) throw Error(where_ + " changed while it was being read");
  }

 private:
  Content input_;
  Method method_;
  uint64_t size_;
  std::string where_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<Decompressor> stream_;
};

// These also pass the plain bytes to `see`, so that the hash needs no second pass.
using SeeBlock = std::function<void(std::string_view)>;

std::string zstd_compressed(const Content& plain, const SeeBlock& see) {
  const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  // Clang does this too, because the code for different targets is similar but far apart.
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_enableLongDistanceMatching, 1);
  ZSTD_CCtx_setPledgedSrcSize(context.get(), plain.size());
  std::string compressed;
  std::string block(block_size, '\0');
  const auto feed = [&](std::string_view bytes, ZSTD_EndDirective directive) {
    ZSTD_inBuffer from{bytes.data(), bytes.size(), 0};
    size_t left = 0;
    do {
      ZSTD_outBuffer to{block.data(), block.size(), 0};
      left = ZSTD_compressStream2(context.get(), &to, &from, directive);
      if (ZSTD_isError(left))
        throw Error(fmt::format("cannot compress a bundle: {}", ZSTD_getErrorName(left)));
      compressed.append(block, 0, to.pos);
    } while (directive == ZSTD_e_end ? left > 0 : from.pos < from.size);
  };
  plain.for_each_block([&](std::string_view bytes) {
    see(bytes);
    feed(bytes, ZSTD_e_continue);
  });
  feed({}, ZSTD_e_end);
  return compressed;
}

std::string zlib_compressed(const Content& plain, const SeeBlock& see) {
  z_stream stream{};
  if (deflateInit(&stream, Z_DEFAULT_COMPRESSION) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ender(&stream, deflateEnd);
  std::string compressed;
  std::string block(block_size, '\0');
  const auto feed = [&](std::string_view bytes, int flush) {
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
    stream.avail_in = static_cast<uInt>(bytes.size());
    do {
      stream.next_out = reinterpret_cast<Bytef*>(block.data());
      stream.avail_out = static_cast<uInt>(block.size());
      deflate(&stream, flush);
      compressed.append(block, 0, block.size() - stream.avail_out);
    } while (stream.avail_out == 0);
  };
  plain.for_each_block([&](std::string_view bytes) {
    see(bytes);
    feed(bytes, Z_NO_FLUSH);
  });
  feed({}, Z_FINISH);
  return compressed;
}

}  // namespace

bool is_compressed_bundle(const Content& content) { return content.starts_with(magic); }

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
  const auto method = static_cast<Method>(field(6, 2));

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

  const Content input = content.slice(start, total - start);
  Decompressor stream(input, method, where);
  stream.skip_to(plain_size + 1);
  if (stream.produced() != plain_size) {
    throw Error(fmt::format("{} is inconsistent: it decompresses to {} than the {} bytes that it claims",
                            where, stream.produced() < plain_size ? "less" : "more", plain_size));
  }
  return {{version, method},
          content.slice(0, version == 1 ? start + stream.consumed() : total),
          Content::of_source(std::make_shared<DecompressedSource>(input, method, plain_size, where))};
}

Content compress_bundle(const Content& plain, BundleCompression compression) {
  Hasher md5(Hasher::Algorithm::md5);
  const SeeBlock hash = [&](std::string_view bytes) { md5.update(bytes); };
  std::string body =
      compression.method == Method::zstd ? zstd_compressed(plain, hash) : zlib_compressed(plain, hash);

  const int version = compression.version;
  std::string header(magic);
  append_little_endian(header, version, 2);
  append_little_endian(header, static_cast<uint64_t>(compression.method), 2);
  if (version > 1) append_little_endian(header, header_size(version) + body.size(), size_width(version));
  append_little_endian(header, plain.size(), size_width(version));
  Content bundle = Content::of_bytes(header + md5.finish().substr(0, 8));
  bundle.append(Content::of_bytes(std::move(body)));
  return bundle;
}

}  // namespace rockpack
