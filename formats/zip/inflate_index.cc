#include "formats/zip/inflate_index.h"

#include <fmt/core.h>
#include <isa-l/igzip_lib.h>
#include <libdeflate.h>

#include <algorithm>

#include "base/error.h"

namespace rockpack {
namespace {

// A saved state takes 87 kB, so an index stays under 7 MB however long its stream is.
constexpr uint64_t most_checkpoints = 64;
constexpr size_t most_parked = 8;
constexpr uint64_t least_spacing = uint64_t{1} << 20;
constexpr uint64_t step_size = uint64_t{1} << 18;

}  // namespace

// A decoder at some position in the stream. Copying it saves that position.
class InflateIndex::Cursor {
 public:
  explicit Cursor(const InflateIndex& index) : index_(index) { isal_inflate_init(&state_); }

  uint64_t position() const { return position_; }

  // Decodes the next `size` bytes, at most a step, into `out` or else into a buffer of this thread's.
  std::string_view step(uint64_t size, char* out) {
    thread_local std::string skipped(step_size, '\0');
    if (out == nullptr) out = skipped.data();
    if (decode(out, size) != size) fail("its data ends too early");
    return {out, size};
  }

  void advance(uint64_t end, char* out) {
    while (position() < end) {
      const size_t size = step(std::min(step_size, end - position()), out).size();
      if (out != nullptr) out += size;
    }
  }

  void require_end() {
    char extra = 0;
    // The decoder reads ahead, so the whole bytes that are still in its bit buffer do not count as used.
    if (decode(&extra, 1) != 0 || taken_ - state_.read_in_length / 8 != index_.deflated_.size())
      fail("its data is longer than its header says");
  }

 private:
  // Input is read anew on each call, so that an idle cursor holds none.
  uint64_t decode(char* out, uint64_t size) {
    thread_local std::string input(step_size / 4, '\0');
    state_.next_out = reinterpret_cast<uint8_t*>(out);
    state_.avail_out = size;
    while (state_.avail_out > 0 && state_.block_state != ISAL_BLOCK_FINISH) {
      const uint64_t room = state_.avail_out;
      const uint64_t given =
          std::min({uint64_t{input.size()}, room / 2 + 1024, index_.deflated_.size() - taken_});
      index_.deflated_.read(taken_, std::span(input.data(), given));
      state_.next_in = reinterpret_cast<uint8_t*>(input.data());
      state_.avail_in = given;
      if (isal_inflate(&state_) < 0) fail("its data cannot be inflated");
      taken_ += given - state_.avail_in;
      if (state_.avail_in == given && state_.avail_out == room && state_.block_state != ISAL_BLOCK_FINISH)
        fail("its data ends too early");
    }
    position_ += size - state_.avail_out;
    return size - state_.avail_out;
  }

  [[noreturn]] void fail(std::string_view reason) const {
    throw Error(fmt::format("{} is corrupt: {}", index_.name_, reason));
  }

  const InflateIndex& index_;
  inflate_state state_{};
  // ISA-L's own counters have only 32 bits, which is too few for a large member.
  uint64_t taken_ = 0;
  uint64_t position_ = 0;
};

InflateIndex::InflateIndex(Content deflated, uint64_t size, std::string name, OnEnd on_end)
    : deflated_(std::move(deflated)),
      size_(size),
      name_(std::move(name)),
      on_end_(std::move(on_end)),
      spacing_(std::max(least_spacing, size / most_checkpoints)),
      first_pass_(std::make_unique<Cursor>(*this)) {}

InflateIndex::~InflateIndex() = default;

void InflateIndex::advance_first_pass(uint64_t end, char* out) {
  while (first_pass_->position() < end) {
    const uint64_t position = first_pass_->position();
    if (position == checkpoints_.size() * spacing_)
      checkpoints_.push_back(std::make_unique<Cursor>(*first_pass_));
    const uint64_t size = std::min({step_size, end - position, spacing_ - position % spacing_});
    const std::string_view bytes = first_pass_->step(size, out);
    if (out != nullptr) out += size;
    crc_ = libdeflate_crc32(crc_, bytes.data(), size);
    hasher_.update(bytes);
    if (position + size == size_) {
      first_pass_->require_end();
      on_end_(crc_, hasher_.finish());
    }
  }
}

void InflateIndex::read(uint64_t offset, std::span<char> out) {
  const uint64_t end = offset + out.size();
  std::unique_lock lock(mutex_);
  if (!first_pass_) throw Error(name_ + " is corrupt");
  // The part of the range from `seen_end` on is new, and the first pass decodes it straight into `out`. The
  // part before that is decoded again from a saved state, outside the lock.
  const uint64_t seen_end = std::clamp(first_pass_->position(), offset, end);
  try {
    advance_first_pass(seen_end, nullptr);
    advance_first_pass(end, out.data() + (seen_end - offset));
  } catch (const Error&) {
    first_pass_.reset();
    throw;
  }
  if (seen_end == offset) return;

  const Cursor* nearest = checkpoints_[offset / spacing_].get();
  for (const auto& parked : parked_)
    if (parked->position() > nearest->position() && parked->position() <= offset) nearest = parked.get();
  auto cursor = std::make_unique<Cursor>(*nearest);
  lock.unlock();
  cursor->advance(offset, nullptr);
  cursor->advance(seen_end, out.data());
  lock.lock();
  parked_.push_back(std::move(cursor));
  if (parked_.size() > most_parked) parked_.pop_front();
}

}  // namespace rockpack
