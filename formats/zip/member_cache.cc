#include "formats/zip/member_cache.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/cache.h"
#include "base/little_endian.h"
#include "formats/zip/deflate.h"

namespace rockpack {
namespace {

// This bit in a chunk's size marks a chunk that did not shrink. Its bytes are left out of the cache, since
// making them again is as fast as reading them.
constexpr uint32_t not_kept = uint32_t{1} << 31;

std::string name_of_series(const std::string& path) { return "member " + path.substr(path.rfind('/') + 1); }

}  // namespace

bool CachedMember::read_chunk(size_t index, std::string& out) const {
  const Chunk& chunk = chunks[index];
  if (!chunk.is_kept) return false;
  out.resize(chunk.size);
  if (!succeeds([&] { File(path, O_RDONLY).read_at(chunk.offset, out); })) out.clear();
  return confirm_chunk(index, out);
}

bool CachedMember::read_chunk_of(std::string_view plain, uint32_t plain_crc, bool is_last,
                                 std::string& out) const {
  const auto found = std::ranges::find(chunks, plain_crc, &Chunk::plain_crc);
  return found != chunks.end() && read_chunk(found - chunks.begin(), out) &&
         inflates_to(out, !is_last, plain);
}

bool CachedMember::confirm_chunk(size_t index, std::string_view deflated) const {
  if (deflated.size() == chunks[index].size && crc32_of(deflated) == chunks[index].crc) return true;
  unlink(path.c_str());
  return false;
}

MemberCache::MemberCache(const WriteSettings& settings)
    : folder_(settings), recipe_(describe_deflate(settings.compression)) {}

std::optional<CachedMember> MemberCache::find(const CacheFolder::Key& key, bool counts_as_use) const {
  if (key.sha256.empty()) return std::nullopt;
  CachedMember member{.path = folder_.path_of(key, recipe_, cached_member_extension), .sha256 = key.sha256};
  const uint64_t chunk_count = (key.size + deflate_chunk_size - 1) / deflate_chunk_size;
  const std::optional<std::string> table =
      read_sealed_facts(member.path, 12 * chunk_count + 4, counts_as_use);
  if (!table) return std::nullopt;
  const auto word = [&](size_t index) {
    return static_cast<uint32_t>(little_endian_at(*table, 4 * index, 4));
  };
  for (uint64_t i = 0, offset = 0; i < chunk_count; ++i) {
    const CachedMember::Chunk chunk{offset, word(3 * i) & ~not_kept, word(3 * i + 1), word(3 * i + 2),
                                    word(3 * i) < not_kept};
    member.chunks.push_back(chunk);
    member.packed_size += chunk.size;
    if (chunk.is_kept) offset += chunk.size;
  }
  member.crc = word(3 * chunk_count);
  return member;
}

std::optional<CachedMember> MemberCache::find_earlier(const std::string& path, uint64_t size) const {
  const auto note = size <= deflate_chunk_size ? std::nullopt : folder_.read_note(name_of_series(path));
  if (!note) return std::nullopt;
  return find({.size = little_endian_at(*note, 0, 8), .sha256 = note->substr(8)}, /*counts_as_use=*/false);
}

void MemberCache::add_chunk(std::string_view deflated, size_t plain_size, uint32_t plain_crc) {
  if (!draft_) draft_.emplace(folder_);
  const bool is_kept = deflated.size() < plain_size;
  if (is_kept) draft_->append(deflated);
  append_little_endian(draft_table_, deflated.size() | (is_kept ? 0 : not_kept), 4);
  append_little_endian(draft_table_, crc32_of(deflated), 4);
  append_little_endian(draft_table_, plain_crc, 4);
}

void MemberCache::commit(const CacheFolder::Key& key, const std::string& path, uint32_t crc) {
  append_little_endian(draft_table_, crc, 4);
  if (draft_ && draft_->commit(folder_.path_of(key, recipe_, cached_member_extension), draft_table_)) {
    folder_.remember(key);
    if (key.size > deflate_chunk_size)
      folder_.write_note(name_of_series(path), little_endian(key.size, 8) + key.sha256);
  }
  draft_.reset();
  draft_table_.clear();
}

}  // namespace rockpack
