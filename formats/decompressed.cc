#include "formats/decompressed.h"

#include <fmt/core.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>

#include "base/error.h"
#include "formats/zstd_stream.h"

namespace rockpack {
namespace {

constexpr uint64_t decoded_block_size = uint64_t{1} << 16;

}  // namespace

// One pass through the stream, from its beginning.
class Decompressed::Stream {
 public:
  explicit Stream(const Decompressed& owner) : owner_(owner) {
    if (owner.method_ == StreamMethod::zstd) zstd_ = borrow_zstd_decompressor();
    if (!zstd_ && inflateInit(&zlib_) != Z_OK) throw std::bad_alloc();
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() {
    if (!zstd_) inflateEnd(&zlib_);
  }

  uint64_t consumed() const { return fetched_ - pending_.size(); }
  uint64_t produced() const { return produced_; }

  // Fills less than all of `out` only where the stream ends.
  void read(std::span<char> out) {
    while (!out.empty() && !ended_) {
      if (pending_.empty()) {
        block_.resize(std::min(decoded_block_size, owner_.input_.size() - fetched_));
        owner_.input_.read(fetched_, block_);
        fetched_ += block_.size();
        pending_ = block_;
      }
      const bool starved = pending_.empty();
      const size_t count = step(out.first(std::min(decoded_block_size, out.size())));
      if (starved && count == 0 && !ended_)
        throw Error(owner_.where_ + " is truncated: its compressed data ends early");
      if (owner_.see_) owner_.see_(produced_, {out.data(), count}, consumed());
      produced_ += count;
      out = out.subspan(count);
    }
  }

  void skip_to(uint64_t offset) {
    while (produced_ < offset && !ended_) {
      discarded_.resize(std::min(decoded_block_size, offset - produced_));
      read(discarded_);
    }
  }

 private:
  size_t step(std::span<char> out) {
    if (zstd_) {
      ZSTD_inBuffer from{pending_.data(), pending_.size(), 0};
      ZSTD_outBuffer to{out.data(), out.size(), 0};
      const size_t status = ZSTD_decompressStream(zstd_.get(), &to, &from);
      if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation) throw std::bad_alloc();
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
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) refuse(zError(status));
    ended_ = status == Z_STREAM_END;
    pending_ = pending_.last(zlib_.avail_in);
    return out.size() - zlib_.avail_out;
  }

  [[noreturn]] void refuse(const char* why) const {
    throw Error(fmt::format("{} is inconsistent: it does not decompress ({})", owner_.where_, why));
  }

  const Decompressed& owner_;
  Borrowed<ZSTD_DCtx> zstd_{nullptr, nullptr};
  z_stream zlib_{};
  std::string block_;
  std::string discarded_;
  std::span<char> pending_;
  uint64_t fetched_ = 0;
  uint64_t produced_ = 0;
  bool ended_ = false;
};

Decompressed::Decompressed(Content input, StreamMethod method, uint64_t size, std::string where)
    : input_(std::move(input)), method_(method), size_(size), where_(std::move(where)) {}

Decompressed::~Decompressed() = default;

Decompressed::Stream& Decompressed::stream_before(uint64_t offset) const {
  if (stream_ && stream_->produced() > offset) stream_.reset();
  if (!stream_) stream_ = std::make_unique<Stream>(*this);
  return *stream_;
}

void Decompressed::refuse_size() const {
  throw Error(fmt::format("{} is inconsistent: it decompresses to {} than the {} bytes that it claims",
                          where_, stream_->produced() < size_ ? "less" : "more", size_));
}

void Decompressed::read(uint64_t offset, std::span<char> out) const {
  const std::lock_guard lock(mutex_);
  Stream& stream = stream_before(offset);
  stream.skip_to(offset);
  stream.read(out);
  if (stream.produced() != offset + out.size()) refuse_size();
}

void Decompressed::rewind() {
  const std::lock_guard lock(mutex_);
  stream_.reset();
}

uint64_t Decompressed::run_through(const SeeBytes& see, const std::function<void()>& meanwhile) {
  rewind();
  see_ = see;
  if (meanwhile) meanwhile();
  Stream& stream = stream_before(size_);
  // Asking for one byte too many reaches the stream's end marker, or shows that the stream is too long.
  stream.skip_to(size_ + 1);
  if (stream.produced() != size_) refuse_size();
  const uint64_t consumed = stream.consumed();
  see_ = nullptr;
  rewind();
  return consumed;
}

}  // namespace rockpack
