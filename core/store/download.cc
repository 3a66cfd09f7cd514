#include "core/store/download.h"

#include <fmt/core.h>

namespace rockpack {

Download::Download(std::string url, uint64_t size_limit, fs::path save_as)
    : url_(std::move(url)), size_limit_(size_limit), save_as_(std::move(save_as)) {
  restart();
}

BodySink Download::sink() {
  return {[this] { restart(); }, [this](std::string_view bytes) { append(bytes); }};
}

Fetched Download::finish(const std::string& key, const std::string& etag) {
  if (output_) output_->commit();
  return {.key = key, .sha256 = to_hex(hasher_.finish()), .size = size_, .etag = etag};
}

void Download::restart() {
  hasher_ = Hasher();
  size_ = 0;
  if (!save_as_.empty()) output_.emplace(save_as_);
}

void Download::append(std::string_view bytes) {
  size_ += bytes.size();
  if (size_ > size_limit_) {
    throw Error(
        fmt::format("{} is not the file that was signed: it is longer than {} bytes", url_, size_limit_),
        ExitCode::check_failed);
  }
  hasher_.update(bytes);
  if (output_) output_->append(bytes);
}

}  // namespace rockpack
