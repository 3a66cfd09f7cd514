// An entry is found by the SHA-256 of its input, so it is valid on any machine, as when CI restores the
// folder. Two shortcuts avoid reading the input just to hash it. A fingerprint that was seen before leads
// straight to the SHA-256. And each entry has its input's size in its name, so input of any other size is a
// miss.
#include "formats/cache_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "base/cache.h"
#include "base/digest.h"

namespace rockpack {
namespace {

constexpr size_t digest_size = 32;
// Smaller content is hashed about as fast as its fingerprint is looked up.
constexpr uint64_t least_fingerprinted_size = uint64_t{1} << 18;

std::string seal(const fs::path& path, const std::string& facts) {
  return sha256(path.filename().string() + facts);
}

}  // namespace

std::optional<std::string> read_sealed_facts(const fs::path& path, uint64_t size, bool counts_as_use) {
  // A miss is common, and costs far less this way than as an exception.
  if (std::error_code ignored; !fs::exists(path, ignored)) return std::nullopt;
  std::string tail;
  const auto read_tail = [&] {
    const Content file = Content::of_file(path);
    tail = file.read(file.size() - size - digest_size, size + digest_size);
  };
  if (!succeeds(read_tail) || !tail.ends_with(seal(path, tail.substr(0, size)))) return std::nullopt;
  if (counts_as_use) utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return tail.substr(0, size);
}

void CacheFolder::Draft::append(std::string_view bytes) {
  if (failed_) return;
  const auto write = [&] {
    if (!file_) file_.emplace(cache_.folder_ / "draft");
    file_->append(bytes);
  };
  failed_ = !succeeds(write) || file_->size() > cache_.limit_;
  // Remove the draft at once: if the disk is full, the package needs the space.
  if (failed_) file_.reset();
}

bool CacheFolder::Draft::commit(const fs::path& path, const std::string& facts) {
  append(facts + seal(path, facts));
  // OutputFile::commit is no use here, since the entry's name may not have been known when the draft began.
  if (failed_ || rename(file_->file().path().c_str(), path.c_str()) != 0) return false;
  cache_.grown_ = true;
  return true;
}

CacheFolder::CacheFolder(const WriteSettings& settings)
    : root_(settings.cache_folder),
      folder_(root_ / cache_version_folder),
      limit_(settings.cache_limit),
      is_filled_(settings.fills_cache && is_used()) {}

fs::path CacheFolder::note_path(const std::string& subject) const {
  static const std::string program = sha256(Content::of_file("/proc/self/exe"));
  return folder_ / (to_hex(sha256(program + subject)) + std::string(cached_note_extension));
}

std::optional<std::string> CacheFolder::read_note(const std::string& subject) const {
  if (!is_used()) return std::nullopt;
  const fs::path path = note_path(subject);
  std::error_code absent;
  const uint64_t size = fs::file_size(path, absent);
  return absent || size < digest_size ? std::nullopt : read_sealed_facts(path, size - digest_size);
}

void CacheFolder::write_note(const std::string& subject, const std::string& text) {
  if (is_filled_) Draft(*this).commit(note_path(subject), text);
}

fs::path CacheFolder::path_of(const Key& key, const std::string& recipe, std::string_view extension) const {
  return folder_ / fmt::format("{}-{}{}", key.size, to_hex(sha256(recipe + key.sha256)), extension);
}

fs::path CacheFolder::source_path(const Key& key) const {
  return folder_ / (key.fingerprint + std::string(cached_source_extension));
}

bool CacheFolder::holds_size(uint64_t size) {
  std::call_once(listed_, [&] {
    for (const fs::path& path : list_cache_files(root_))
      if (is_cache_entry(path)) sizes_.insert(std::strtoull(path.filename().c_str(), nullptr, 10));
  });
  return sizes_.contains(size);
}

void CacheFolder::remember(const Key& key) {
  if (!key.fingerprint.empty()) Draft(*this).commit(source_path(key), key.sha256);
}

CacheFolder::Key CacheFolder::key_of(const Content& content) {
  Key key{.size = content.size()};
  if (key.size >= least_fingerprinted_size) key.fingerprint = fingerprint_of(content);
  if (!key.fingerprint.empty()) key.sha256 = read_sealed_facts(source_path(key), digest_size).value_or("");
  if (key.sha256.empty() && holds_size(key.size)) {
    key.sha256 = sha256(content);
    remember(key);
  }
  return key;
}

void CacheFolder::trim_if_grown() {
  if (grown_) succeeds([&] { trim_cache(root_, limit_); });
}

}  // namespace rockpack
