#include "core/store/store.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "formats/zip/deflate.h"

namespace rockpack {

uint64_t part_size_for(uint64_t size) {
  constexpr uint64_t usual = uint64_t{16} << 20;
  // S3 allows no more parts than this in one upload.
  constexpr uint64_t most_parts = 10'000;
  return std::max(usual, size / most_parts + 1);
}

HashedFile hash_file(const fs::path& path) {
  HashedFile file{.path = path, .content = Content::of_file(path)};
  const uint64_t size = file.content.size();
  const uint64_t part_size = part_size_for(size);
  Hasher hasher;
  for (uint64_t offset = 0; offset < size; offset += part_size) {
    uint32_t& crc = file.part_crcs.emplace_back();
    file.content.slice(offset, std::min(part_size, size - offset))
        .for_each_block([&](std::string_view block) {
          hasher.update(block);
          crc = crc32_of(block, crc);
        });
  }
  file.sha256 = to_hex(hasher.finish());
  return file;
}

void over_connections(size_t count, const std::function<void(size_t)>& work) {
  constexpr size_t connections = 6;
  for_on_own_threads(count, connections, work);
}

Fetched Store::fetch(const std::string& key, uint64_t size_limit, const fs::path& save_as) const {
  Hasher hasher;
  uint64_t size = 0;
  std::optional<OutputFile> output;
  const auto restart = [&] {
    hasher = Hasher();
    size = 0;
    if (!save_as.empty()) output.emplace(save_as);
  };
  const auto append = [&](std::string_view bytes) {
    size += bytes.size();
    if (size > size_limit) {
      throw Error(
          fmt::format("{} is not the file that was signed: it is longer than {} bytes", url(key), size_limit),
          ExitCode::check_failed);
    }
    hasher.update(bytes);
    if (output) output->append(bytes);
  };
  const std::string etag = receive(key, {restart, append});
  if (output) output->commit();
  return {.key = key, .sha256 = to_hex(hasher.finish()), .size = size, .etag = etag};
}

// The fallback for stores that cannot copy between themselves: download the file, check it and upload it.
bool Store::copy(const std::string& key, const Store& source, const Fetched& original) const {
  const TemporaryFolder scratch;
  source.fetch(original.key, original.size, scratch.path() / "package");
  const HashedFile file = hash_file(scratch.path() / "package");
  if (file.sha256 != original.sha256)
    throw Error(source.url(original.key) + " changed after it was checked", ExitCode::check_failed);
  return create(key, file);
}

std::shared_ptr<Store> open_store(const std::string& url, Reporter& reporter) {
  const size_t scheme_end = url.find("://");
  if (url.empty()) throw Error("the channel's address is empty", ExitCode::usage);
  for (const std::string scheme : {"s3", "http", "https", "file"}) {
    if (!url.starts_with(scheme + ":") || scheme_end == scheme.size()) continue;
    throw Error(Diagnostic{.message = url + " is not an address",
                           .help = "begin it with " + scheme + "://, or with ./ if it is a folder"},
                ExitCode::usage);
  }
  if (scheme_end == std::string::npos) return open_folder_store(url);
  const std::string scheme = url.substr(0, scheme_end);
  if (scheme == "file") return open_folder_store(percent_decode(url.substr(scheme_end + 3)));
  if (scheme == "s3") return open_s3_store(url, reporter);
  if (scheme == "http" || scheme == "https") return open_web_store(url);
  throw Error(Diagnostic{.message = "rockpack has no channels at " + scheme + "://",
                         .help = "name a folder, s3://BUCKET/PREFIX or, to read only, an https:// address"},
              ExitCode::usage);
}

}  // namespace rockpack
