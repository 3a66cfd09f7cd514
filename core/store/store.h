// Where a channel's files lie: a folder, a bucket, or a web server that can only be read.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/content.h"
#include "base/reporter.h"
#include "core/model/format_info.h"
#include "core/store/http.h"

namespace rockpack {

// A local file, and all that one pass over it tells.
struct HashedFile {
  fs::path path;
  Content content;
  std::string sha256;               // Hex.
  std::vector<uint32_t> part_crcs;  // With these the server checks that it gets the bytes that were hashed.
};

HashedFile hash_file(const fs::path& path);

// The size of each part but the last, when a file of `size` goes to a bucket.
uint64_t part_size_for(uint64_t size);

// A stored file, as it was when it was read through.
struct Fetched {
  std::string key;
  std::string sha256;  // Hex.
  uint64_t size = 0;
  std::string etag;
};

struct StoredFile {
  std::string key;
  time_t time = 0;
  std::string upload_id;  // In a bucket, of an upload that is not finished.
};

// Keys are relative to the channel. Nothing here replaces a package.
class Store {
 public:
  virtual ~Store() = default;

  // Fit to print: it holds no password. With no key, the channel's own.
  virtual std::string url(const std::string& key) const = 0;
  // The channel's address for installers, as far as the store can tell.
  virtual std::string public_url() const { return url(""); }
  // Installers need more keys in a bucket than in a folder. It does not map `folder/` to its index.html, and
  // Amazon's reads the plus that conda and pixi send in a path as a space.
  virtual bool is_bucket() const { return false; }
  // Whether those who install may be refused a missing key, rather than told that it is missing.
  virtual bool hides_missing_keys() const { return false; }
  virtual std::optional<std::string> read(const std::string& key) const = 0;
  // Hashes a file of at most `size_limit` bytes, and saves it unless `save_as` is empty.
  Fetched fetch(const std::string& key, uint64_t size_limit, const fs::path& save_as) const;
  // Streams a file, and returns its ETag if the store has those.
  virtual std::string receive(const std::string& key, const BodySink& sink) const = 0;

  // Every later write to a bucket gets this canned ACL.
  virtual void use_acl(const std::string& /*acl*/) {}
  // Throws at once if the calls below are bound to fail.
  virtual void check_writable() const = 0;
  // Hex; none if there is no such file.
  virtual std::optional<std::string> digest_of(const std::string& key) const = 0;
  // These return false, having changed nothing, if the key is taken.
  virtual bool create(const std::string& key, const HashedFile& file) const = 0;
  virtual bool copy(const std::string& key, const Store& source, const Fetched& original) const;
  // Merges and stores a page so that no concurrent update is lost. An empty key is the channel's own address.
  virtual void update(const IndexPage& page) const = 0;

  virtual std::vector<StoredFile> list() const = 0;
  virtual std::vector<StoredFile> unfinished_uploads() const = 0;
  // Takes one of either list. It may be gone already.
  virtual void remove(const StoredFile& file) const = 0;
};

// For requests to a store. These threads wait on the network, so their number has nothing to do with the
// cores.
void over_connections(size_t count, const std::function<void(size_t)>& work);

// s3://bucket/prefix, http(s)://…, file://… or a folder.
std::shared_ptr<Store> open_store(const std::string& url, Reporter& reporter);

std::shared_ptr<Store> open_folder_store(const fs::path& folder);
std::shared_ptr<Store> open_s3_store(const std::string& url, Reporter& reporter);
std::shared_ptr<Store> open_web_store(const std::string& url);

}  // namespace rockpack
