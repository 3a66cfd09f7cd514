// A channel in a local folder. Each file is written under a temporary name and then renamed, so readers never
// see part of one. Writers take turns through a file lock, which the kernel drops if its holder dies.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file_lock.h"
#include "base/leftovers.h"
#include "base/text.h"
#include "core/store/store.h"

namespace rockpack {
namespace {

// Called before the rename, so that after a power cut a name cannot lead to bytes that were never written.
void flush_to_disk(const OutputFile& output) {
  if (fdatasync(output.file().descriptor()) != 0)
    throw_system_error("cannot write " + output.file().path().string());
}

class FolderStore : public Store {
 public:
  explicit FolderStore(const fs::path& folder)
      : folder_((fs::absolute(folder) / "").lexically_normal().parent_path()) {}

  std::string url(const std::string& key) const override { return key.empty() ? folder_ : folder_ / key; }

  std::string public_url() const override { return "file://" + percent_encode(folder_.string(), "/"); }

  std::optional<std::string> read(const std::string& key) const override {
    if (!fs::exists(folder_ / key)) return std::nullopt;
    const Content page = Content::of_file(folder_ / key);
    require_small_page(url(key), page.size());
    return page.text();
  }

  bool has(const std::string& key) const override { return fs::exists(folder_ / key); }

  std::string receive(const std::string& key, const BodySink& sink) const override {
    sink.restart();
    Content::of_file(folder_ / key).for_each_block(sink.append);
    return "";
  }

  void check_writable() const override {
    fs::path nearest = folder_;
    while (!fs::exists(nearest)) nearest = nearest.parent_path();
    if (!fs::is_directory(nearest))
      throw Error(nearest.string() + " is a file, and a channel needs a folder", ExitCode::usage);
    if (access(nearest.c_str(), W_OK) != 0) throw_system_error("cannot write in " + nearest.string());
  }

  std::optional<std::string> digest_of(const std::string& key) const override {
    if (!has(key)) return std::nullopt;
    return fetch(key, UINT64_MAX, {}).sha256;
  }

  bool create(const std::string& key, const HashedFile& file) const override {
    OutputFile output(folder_ / key);
    output.append(file.content);
    if (hash_file(output.file().path()).sha256 != file.sha256)
      throw Error(file.path.string() + " changed while it was being published");
    flush_to_disk(output);
    const auto lock = take_lock();
    if (fs::exists(folder_ / key)) return false;
    output.commit();
    return true;
  }

  // Within one channel, a copy is a hard link if the file system allows it.
  bool copy(const std::string& key, const Store& source, const Fetched& original) const override {
    if (&source != this) return Store::copy(key, source, original);
    fs::create_directories((folder_ / key).parent_path());
    std::error_code refused;
    fs::create_hard_link(folder_ / original.key, folder_ / key, refused);
    return !refused || Store::copy(key, source, original);
  }

  void update(const IndexPage& page) const override {
    // A key such as `simple/NAME/` is needed only in a bucket, and cannot be a file's name. Clients and web
    // servers find a folder's index.html by themselves.
    if (page.key.empty() || page.key.ends_with('/')) return;
    const auto lock = take_lock();
    const std::optional<std::string> before = read(page.key);
    const std::string after = page.merge(before);
    if (before == after) return;
    OutputFile output(folder_ / page.key);
    output.append(after);
    flush_to_disk(output);
    output.commit();
  }

  std::vector<StoredFile> list() const override { return files(false); }
  std::vector<StoredFile> unfinished_uploads() const override { return files(true); }
  void remove(const StoredFile& file) const override { fs::remove(folder_ / file.key); }

 private:
  std::vector<StoredFile> files(bool temporary) const {
    std::vector<StoredFile> found;
    for (const fs::path& path : fs::recursive_directory_iterator(folder_)) {
      struct stat facts{};
      if (has_temporary_name(path.filename()) == temporary && stat(path.c_str(), &facts) == 0 &&
          S_ISREG(facts.st_mode))
        found.push_back({path.lexically_relative(folder_), facts.st_mtime});
    }
    return found;
  }

  std::unique_ptr<FileLock> take_lock() const {
    auto lock = std::make_unique<FileLock>(folder_ / ".rockpack.lock", FileLock::Afterwards::keep_file);
    if (!lock->is_held())
      throw Error(fmt::format("cannot lock {}: its file system has no locks", folder_.string()));
    return lock;
  }

  fs::path folder_;
};

}  // namespace

std::shared_ptr<Store> open_folder_store(const fs::path& folder) {
  return std::make_shared<FolderStore>(folder);
}

}  // namespace rockpack
