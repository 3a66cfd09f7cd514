// A zlib or zstd stream as a Source. It is decompressed as it is read, and going back starts it again.
#pragma once

#include <mutex>

#include "base/content.h"

namespace rockpack {

enum class StreamMethod { zlib = 0, zstd = 1 };

class Decompressed : public Source {
 public:
  // `consumed` is how much of the input has been read for these and all earlier bytes.
  using SeeBytes = std::function<void(uint64_t offset, std::string_view bytes, uint64_t consumed)>;

  // The stream may end before `input` does. `size` is what its header claims, and errors begin with `where`.
  Decompressed(Content input, StreamMethod method, uint64_t size, std::string where);
  ~Decompressed() override;

  uint64_t size() const override { return size_; }
  void read(uint64_t offset, std::span<char> out) const override;

  // Gives up the place in the stream, and with it the decompressor's memory.
  void rewind();
  // Shows `see` every byte, while `meanwhile` reads what it likes. Throws unless the stream is whole and of
  // its size. Returns how much of the input it takes up.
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
