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

// A local file with its digest and checksums, which are all computed in one pass over it.
struct HashedFile {
  fs::path path;
  Content content;
  std::string sha256;  // Hex.
  // The CRC32 of each part, by which the server checks that it gets the bytes that were hashed.
  std::vector<uint32_t> part_crcs;
};

HashedFile hash_file(const fs::path& path);

// The size of each part but the last, when a file of `size` goes to a bucket.
uint64_t part_size_for(uint64_t size);

// What a stored file was when it was read in full. A later copy uses it to make sure that the file has not
// changed.
struct Fetched {
  std::string key;
  std::string sha256;  // Hex.
  uint64_t size = 0;
  std::string etag;
};

struct StoredFile {
  std::string key;
  time_t time = 0;
  std::string upload_id;  // Set only for an unfinished multipart upload in a bucket.
};

// The storage of one channel. Keys are paths relative to the channel. A package is written with create() or
// copy(), which never replace a file. Only pages change, through update().
class Store {
 public:
  virtual ~Store() = default;

  // The key's address for messages, which never holds a password. An empty key gives the channel's address.
  virtual std::string url(const std::string& key) const = 0;
  // The channel's address for installers, as far as the store can tell.
  virtual std::string public_url() const { return url(""); }
  // A bucket needs more keys than a folder to serve installers. It does not map `folder/` to its index.html,
  // and Amazon's reads the bare plus that conda and pixi send in a path as a space.
  virtual bool is_bucket() const { return false; }
  // Whether installers may get a 403 for a missing key, rather than a 404.
  virtual bool hides_missing_keys() const { return false; }
  // Reads a page into memory. Returns none if there is no such key.
  virtual std::optional<std::string> read(const std::string& key) const = 0;
  virtual bool has(const std::string& key) const = 0;
  // Hashes a file of at most `size_limit` bytes, and saves it unless `save_as` is empty.
  Fetched fetch(const std::string& key, uint64_t size_limit, const fs::path& save_as) const;
  // Streams a file, and returns its ETag if the store has those.
  virtual std::string receive(const std::string& key, const BodySink& sink) const = 0;

  // Every later write to a bucket gets this canned ACL.
  virtual void use_acl(const std::string& /*acl*/) {}
  // Throws if the store cannot be written to, so that a command fails before it does any work.
  virtual void check_writable() const = 0;
  // The file's SHA-256 in hex, or none if there is no such file.
  virtual std::optional<std::string> digest_of(const std::string& key) const = 0;
  // These return false, having changed nothing, if the key is taken.
  virtual bool create(const std::string& key, const HashedFile& file) const = 0;
  virtual bool copy(const std::string& key, const Store& source, const Fetched& original) const;
  // Merges and stores a page so that no concurrent update is lost. An empty key is the channel's own address.
  virtual void update(const IndexPage& page) const = 0;

  virtual std::vector<StoredFile> list() const = 0;
  virtual std::vector<StoredFile> unfinished_uploads() const = 0;
  // Takes an item from list() or unfinished_uploads(). It is no error if the item is gone already.
  virtual void remove(const StoredFile& file) const = 0;
};

// Calls `work` for each index below `count`, several at a time, for requests to a store. The threads mostly
// wait on the network, so their number does not depend on the cores.
void over_connections(size_t count, const std::function<void(size_t)>& work);

// s3://bucket/prefix, http(s)://…, file://… or a folder.
std::shared_ptr<Store> open_store(const std::string& url, Reporter& reporter);

std::shared_ptr<Store> open_folder_store(const fs::path& folder);
std::shared_ptr<Store> open_s3_store(const std::string& url, Reporter& reporter);
std::shared_ptr<Store> open_web_store(const std::string& url);

}  // namespace rockpack
