// An entry is found by the SHA-256 of the member's bytes, so it holds on any machine. Two shortcuts avoid
// reading the member to hash it: a fingerprint that was seen before gives it at once, and a member of a size
// that no entry has cannot be there.
#include "formats/zip/member_cache.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cache.h"
#include "base/cache_layout.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "formats/zip/deflate.h"
#include "formats/zip/fingerprint.h"
#include "formats/zip/format.h"

namespace rockpack {
namespace {

constexpr size_t digest_size = 32;
// A smaller member is hashed about as fast as its fingerprint is looked up.
constexpr uint64_t least_fingerprinted_size = uint64_t{4} << 20;

bool succeeds(const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    throw_if_interrupted();
    return false;
  }
}

std::string seal(const fs::path& path, const std::string& facts) {
  return sha256(path.filename().string() + facts);
}

// The `size` bytes before the seal that ends the file. Throws if they are not what was sealed.
std::string read_sealed(const fs::path& path, uint64_t size) {
  const Content file = Content::of_file(path);
  const std::string tail = file.read(file.size() - size - digest_size, size + digest_size);
  std::string facts = tail.substr(0, size);
  if (!tail.ends_with(seal(path, facts))) throw Error(path.string() + " is damaged");
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return facts;
}

}  // namespace

bool CachedMember::read_chunk(size_t index, std::string& out) const {
  const Chunk& chunk = chunks[index];
  out.resize(chunk.size);
  if (succeeds([&] { File(path, O_RDONLY).read_at(chunk.offset, out); }) && crc32_of(out) == chunk.crc)
    return true;
  unlink(path.c_str());
  return false;
}

MemberCache::MemberCache(const WriteSettings& settings)
    : root_(settings.cache_folder),
      folder_(root_ / cache_version_folder),
      limit_(settings.cache_limit),
      settings_(describe_deflate(settings.compression)) {}

fs::path MemberCache::member_path(uint64_t size, const std::string& digest) const {
  return folder_ / fmt::format("{}-{}{}", size, to_hex(sha256(settings_ + digest)), cached_member_extension);
}

std::optional<CachedMember> MemberCache::load(uint64_t size, const std::string& digest) const {
  CachedMember member{.path = member_path(size, digest), .sha256 = digest};
  const uint64_t chunk_count = (size + deflate_chunk_size - 1) / deflate_chunk_size;
  std::string table;
  if (!succeeds([&] { table = read_sealed(member.path, 8 * chunk_count + 4); })) return std::nullopt;
  const auto word = [&](size_t index) { return static_cast<uint32_t>(zip::number_at(table, 4 * index, 4)); };
  for (size_t i = 0; i < chunk_count; ++i)
    member.chunks.push_back({member.packed_size(), word(2 * i), word(2 * i + 1)});
  member.crc = word(2 * chunk_count);
  return member;
}

bool MemberCache::holds_size(uint64_t size) {
  std::call_once(listed_, [&] {
    for (const fs::path& path : list_cache_files(root_))
      if (path.extension() == cached_member_extension)
        sizes_.insert(std::strtoull(path.filename().c_str(), nullptr, 10));
  });
  return sizes_.contains(size);
}

void MemberCache::remember(const std::string& fingerprint, const std::string& digest) {
  if (fingerprint.empty()) return;
  const fs::path path = folder_ / (fingerprint + std::string(cached_source_extension));
  if (succeeds([&] { write_file(path, digest + seal(path, digest)); })) grown_ = true;
}

MemberCache::Lookup MemberCache::find(const Content& content) {
  Lookup lookup;
  if (content.size() >= least_fingerprinted_size) lookup.fingerprint = fingerprint_of(content);
  const fs::path known = folder_ / (lookup.fingerprint + std::string(cached_source_extension));
  std::string digest;
  if (lookup.fingerprint.empty() || !succeeds([&] { digest = read_sealed(known, digest_size); })) {
    if (!holds_size(content.size())) return lookup;
    digest = sha256(content);
    remember(lookup.fingerprint, digest);
  }
  lookup.hit = load(content.size(), digest);
  return lookup;
}

void MemberCache::add_chunk(std::string_view deflated) {
  if (draft_failed_) return;
  draft_failed_ = !succeeds([&] {
    if (!draft_) draft_.emplace(folder_ / "draft");
    draft_->append(deflated);
  }) || draft_->size() > limit_;
  // Remove the draft at once: if the disk is full, the package needs the space.
  if (draft_failed_) draft_.reset();
  zip::append_number(draft_table_, deflated.size(), 4);
  zip::append_number(draft_table_, crc32_of(deflated), 4);
}

void MemberCache::commit(const std::string& fingerprint, uint64_t size, const std::string& digest,
                         uint32_t crc) {
  const fs::path path = member_path(size, digest);
  zip::append_number(draft_table_, crc, 4);
  // The entry's name was not known when its draft was begun.
  if (draft_ && succeeds([&] { draft_->append(draft_table_ + seal(path, draft_table_)); }) &&
      rename(draft_->file().path().c_str(), path.c_str()) == 0) {
    grown_ = true;
    remember(fingerprint, digest);
  }
  draft_.reset();
  draft_table_.clear();
  draft_failed_ = false;
}

void MemberCache::trim_if_grown() {
  if (grown_) succeeds([&] { trim_cache(root_, limit_); });
}

}  // namespace rockpack
