#include "formats/spool.h"

#include <unistd.h>

#include <atomic>

#include "base/interrupt.h"
#include "base/leftovers.h"

namespace rockpack {

class Spool::Storage : public Source {
 public:
  Storage() : file_(make_temporary_file(fs::temp_directory_path(), 0600)) { unlink(file_.path().c_str()); }

  uint64_t size() const override { return size_; }
  void read(uint64_t offset, std::span<char> out) const override { file_.read_at(offset, out); }

  // Returns the offset at which the bytes were stored.
  uint64_t append(std::string_view bytes) {
    const uint64_t offset = size_.fetch_add(bytes.size());
    file_.write_at(offset, bytes);
    return offset;
  }

 private:
  File file_;
  std::atomic<uint64_t> size_ = 0;
};

Content Spool::add(std::string_view bytes) {
  try {
    if (const std::lock_guard lock(mutex_); !storage_) storage_ = std::make_shared<Storage>();
    const uint64_t offset = storage_->append(bytes);
    return Content::of_source(storage_).slice(offset, bytes.size());
  } catch (const std::runtime_error&) {
    throw_if_interrupted();
    return Content::of_bytes(std::string(bytes));
  }
}

Content spooled(const Content& content, Spool& spool) {
  Content copy;
  content.for_each_block([&](std::string_view block) { copy.append(spool.add(block)); });
  return copy;
}

}  // namespace rockpack
