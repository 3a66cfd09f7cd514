// A zlib or zstd stream as a Source. It is decompressed as it is read, so reading forwards is cheap, but
// reading an earlier offset starts again from the beginning.
#pragma once

#include <mutex>

#include "base/content.h"

namespace rockpack {

enum class StreamMethod { zlib = 0, zstd = 1 };

class Decompressed : public Source {
 public:
  // Receives decompressed bytes and their offset. `consumed` is how much compressed input has been used so
  // far.
  using SeeBytes = std::function<void(uint64_t offset, std::string_view bytes, uint64_t consumed)>;

  // The stream may end before `input` does. `size` is what its header claims, and errors begin with `where`.
  Decompressed(Content input, StreamMethod method, uint64_t size, std::string where);
  ~Decompressed() override;

  uint64_t size() const override { return size_; }
  void read(uint64_t offset, std::span<char> out) const override;

  // Frees the decompressor and its memory. The next read starts from the beginning.
  void rewind();
  // Decompresses the whole stream, and passes every byte to `see`. `meanwhile` is called first and may read
  // from this source, so that its reads share the same pass. If it reads backwards, `see` gets some bytes
  // again. Throws if the stream is damaged or not of the claimed size. Returns the stream's compressed size.
  uint64_t run_through(const SeeBytes& see, const std::function<void()>& meanwhile);

 private:
  class Stream;

  Stream& stream_before(uint64_t offset) const;
  [[noreturn]] void refuse_size() const;

  Content input_;
  StreamMethod method_;
  uint64_t size_;
  std::string where_;
  SeeBytes see_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<Stream> stream_;
};

}  // namespace rockpack
