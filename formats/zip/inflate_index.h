// Random access to a deflate stream. A stream can only be decoded from its start, so the first pass over it
// saves the decoder's state at intervals, and later reads resume from the nearest saved state. The first pass
// also computes the CRC and the SHA-256.
#pragma once

#include <deque>
#include <mutex>

#include "base/digest.h"

namespace rockpack {

class InflateIndex {
 public:
  // Called once, when the first pass has found that the stream ends where it should.
  using OnEnd = std::function<void(uint32_t crc, const std::string& sha256)>;

  // A fault of the stream is thrown as "`name` is corrupt: …".
  InflateIndex(Content deflated, uint64_t size, std::string name, OnEnd on_end);
  ~InflateIndex();

  // From any number of threads.
  void read(uint64_t offset, std::span<char> out);

 private:
  class Cursor;

  void advance_first_pass(uint64_t end, char* out);

  Content deflated_;
  uint64_t size_;
  std::string name_;
  OnEnd on_end_;
  uint64_t spacing_;

  std::mutex mutex_;
  std::unique_ptr<Cursor> first_pass_;
  uint32_t crc_ = 0;
  Hasher hasher_;
  std::vector<std::unique_ptr<Cursor>> checkpoints_;  // One for each `spacing_` bytes.
  std::deque<std::unique_ptr<Cursor>> parked_;  // Where recent reads ended, since the next may go on there.
};

}  // namespace rockpack
