#pragma once

#include "base/digest.h"
#include "base/file.h"
#include "core/store/http.h"
#include "core/store/store.h"

namespace rockpack {

// The receiving end of Store::fetch.
class Download {
 public:
  Download(std::string url, uint64_t size_limit, fs::path save_as);

  BodySink sink();
  Fetched finish(const std::string& key, const std::string& etag);

 private:
  void restart();
  void append(std::string_view bytes);

  std::string url_;
  uint64_t size_limit_;
  fs::path save_as_;
  std::optional<OutputFile> output_;
  Hasher hasher_;
  uint64_t size_ = 0;
};

}  // namespace rockpack
