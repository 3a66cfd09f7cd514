// A batch of entries is cut into units of about a megabyte. A unit is either a chunk of one large member or a
// run of small members. All units go through one pipeline. Its first stage reads and compresses, on every
// thread. The later stages take the units in order: hashing the member, writing the archive, filling the
// cache and hashing the archive. The stages run concurrently, each on a different unit.
//
// An unchanged member of an input zip is not compressed again. It is checked, and its deflated bytes are
// copied.
#include "formats/zip/writer.h"

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"
#include "formats/zip/deflate.h"
#include "formats/zip/format.h"
#include "formats/zip/member_cache.h"
#include "formats/zip/reader.h"
#include "formats/zip/source.h"

namespace rockpack {
namespace {

// From this size on, a member is worth a file in the cache.
constexpr uint64_t least_large_size = uint64_t{1} << 17;
constexpr size_t most_members_in_unit = 128;
// A slot holds the buffers of one unit in flight, which take two megabytes at most.
constexpr size_t most_slots = 64;

struct LargeMember {
  size_t entry = 0;
  const ZipSource* original = nullptr;  // Set if its deflated bytes are copied from another zip.
  std::string fingerprint;              // Empty if the content has none.
  std::optional<CachedMember> cached;
  std::optional<CachedMember> earlier;  // On a cache miss, an earlier version that may share chunks.
  Content input;                        // What its chunks are cut from.
  ZipRecord record;
  uint64_t written = 0;

  // Whether its CRC and sizes are known before it is written, so that it need not be hashed or cached.
  bool is_known() const { return original != nullptr || cached; }
};

struct Unit {
  LargeMember* large = nullptr;
  size_t first = 0;  // The index of a chunk of `large`, or else of the first small entry.
  size_t entry_count = 0;

  uint64_t offset() const { return first * deflate_chunk_size; }
  uint64_t chunk_size() const { return std::min(deflate_chunk_size, large->input.size() - offset()); }
  bool is_last_chunk() const { return offset() + chunk_size() == large->input.size(); }
};

struct Slot {
  std::string input;
  std::string output;
  uint32_t crc = 0;
  std::vector<ZipRecord> records;
};

void read_into(std::string& buffer, const Content& content, uint64_t offset, uint64_t size) {
  buffer.resize(size);
  content.read(offset, buffer);
}

// Appends its entries to the output, working on all threads and in bounded memory.
class Batch {
 public:
  Batch(const std::vector<ZipEntry>& entries, const WriteSettings& settings, ZipOutput& output)
      : entries_(entries),
        settings_(settings),
        output_(output),
        digests_(entries.size()),
        slots_(std::min<size_t>(most_slots, 4 * job_count())) {
    if (!settings.cache_folder.empty()) cache_.emplace(settings);
  }

  std::vector<std::string> pack() {
    for (size_t i = 0; i < entries_.size(); ++i)
      if (entries_[i].content.size() >= least_large_size) large_.push_back({.entry = i});
    parallel_for(large_.size(), [&](size_t i) { prepare(large_[i]); });
    cut_units();

    // A copied member still has to be inflated, to check it and get its SHA-256. That work cannot be split
    // into chunks, so it runs beside the pipeline.
    parallel_for(1 + large_.size(), [&](size_t i) {
      if (i == 0) return run_stages();
      const LargeMember& member = large_[i - 1];
      if (member.original != nullptr) digests_[member.entry] = member.original->checked_sha256();
    });
    if (cache_) cache_->trim_if_grown();
    return std::move(digests_);
  }

 private:
  // The member of an input zip whose deflated bytes can be copied for this entry, or null. `best` asks for
  // the smallest archive, so it never reuses another tool's compression.
  const ZipSource* find_original(const ZipEntry& entry) const {
    const ZipSource* source = ZipSource::whole(entry.content);
    const bool suits =
        source != nullptr && source->place().deflated && source->place().packed_size < source->size();
    return suits && !entry.stored && settings_.compression != Compression::best ? source : nullptr;
  }

  static ZipRecord start_record(const ZipEntry& entry) {
    const uint64_t size = entry.content.size();
    // The header is written before the compressed size is known, and bytes that do not compress grow a
    // little. So Zip64 is chosen with a margin.
    return {.path = entry.path,
            .size = size,
            .deflated = !entry.stored,
            .executable = entry.executable,
            .zip64 = size + size / 512 >= zip::full32};
  }

  void prepare(LargeMember& member) {
    const ZipEntry& entry = entries_[member.entry];
    member.record = start_record(entry);
    member.original = find_original(entry);
    member.input = member.original != nullptr ? member.original->packed() : entry.content;
    if (member.original != nullptr) {
      member.record.crc = member.original->place().crc;
      member.record.packed_size = member.input.size();
    } else if (cache_ && !entry.stored) {
      const CacheFolder::Key key = cache_->key_of(entry.content);
      member.fingerprint = key.fingerprint;
      member.cached = cache_->find(key);
      if (!member.cached) member.earlier = cache_->find_earlier(entry.path, key.size);
    }
    if (const auto& hit = member.cached) {
      member.record.crc = hit->crc;
      member.record.packed_size = hit->packed_size;
      digests_[member.entry] = hit->sha256;
    }
  }

  void cut_units() {
    auto large = large_.begin();
    uint64_t run_size = 0;
    for (size_t i = 0; i < entries_.size(); ++i) {
      if (large != large_.end() && large->entry == i) {
        for (size_t chunk = 0; chunk * deflate_chunk_size < large->input.size(); ++chunk)
          units_.push_back({.large = &*large, .first = chunk});
        ++large;
        continue;
      }
      run_size += entries_[i].content.size();
      if (units_.empty() || units_.back().large != nullptr || run_size > deflate_chunk_size ||
          units_.back().entry_count == most_members_in_unit) {
        units_.push_back({.first = i});
        run_size = entries_[i].content.size();
      }
      ++units_.back().entry_count;
    }
  }

  void run_stages() {
    const auto stage = [this](bool ordered, void (Batch::*work)(const Unit&, Slot&)) {
      return PipelineStage{
          ordered, [this, work](size_t item) { (this->*work)(units_[item], slots_[item % slots_.size()]); }};
    };
    // Hashing the archive has to wait at a member whose header is not final yet. It takes several chunks at a
    // time, so that it catches up during the next members.
    const PipelineStage digest{true, [this](size_t) { output_.advance_digest(4 * deflate_chunk_size); }};
    run_pipeline(units_.size(), slots_.size(),
                 {stage(false, &Batch::compress), stage(true, &Batch::hash), stage(true, &Batch::write),
                  stage(true, &Batch::save_in_cache), digest});
  }

  void compress(const Unit& unit, Slot& slot) {
    if (unit.large != nullptr) return compress_chunk(unit, slot);
    slot.output.clear();
    slot.records.clear();
    for (size_t i = unit.first; i < unit.first + unit.entry_count; ++i) pack_small_member(i, slot);
  }

  void pack_small_member(size_t index, Slot& slot) {
    const ZipEntry& entry = entries_[index];
    ZipRecord record = start_record(entry);
    std::string_view packed;
    if (const ZipSource* original = find_original(entry)) {
      digests_[index] = original->checked_sha256();
      record.crc = original->place().crc;
      read_into(slot.input, original->packed(), 0, original->place().packed_size);
      packed = slot.input;
    } else {
      read_into(slot.input, entry.content, 0, record.size);
      check_zip_sources(entry.content);
      digests_[index] = sha256(slot.input);
      record.crc = crc32_of(slot.input);
      if (record.deflated) packed = deflate_whole(slot.input, settings_.compression);
      record.deflated = record.deflated && packed.size() < record.size;
      if (!record.deflated) packed = slot.input;
    }
    record.packed_size = packed.size();
    slot.output.append(output_.local_header(record)).append(packed);
    slot.records.push_back(record);
  }

  void compress_chunk(const Unit& unit, Slot& slot) {
    const LargeMember& member = *unit.large;
    if (member.original != nullptr)
      return read_into(slot.output, member.input, unit.offset(), unit.chunk_size());
    // Chunks are independent, so one that the cache cannot give is simply made again.
    if (!member.cached || !member.cached->read_chunk(unit.first, slot.output)) {
      read_into(slot.input, member.input, unit.offset(), unit.chunk_size());
      slot.crc = crc32_of(slot.input);
      const bool is_unchanged =
          member.earlier &&
          member.earlier->read_chunk_of(slot.input, slot.crc, unit.is_last_chunk(), slot.output);
      const auto deflate = unit.is_last_chunk() ? deflate_whole : deflate_open_ended;
      if (!is_unchanged)
        slot.output = entries_[member.entry].stored ? slot.input : deflate(slot.input, settings_.compression);
      if (member.cached && !member.cached->confirm_chunk(unit.first, slot.output)) {
        throw Error(Diagnostic{
            .message = "the cache's entry for " + entries_[member.entry].path + " does not fit the file",
            .help =
                "it has been removed; run the build again, with --no-cache if the file has just changed"});
      }
    }
    if (unit.is_last_chunk()) check_zip_sources(member.input);
  }

  void hash(const Unit& unit, Slot& slot) {
    if (unit.large == nullptr || unit.large->is_known()) return;
    if (unit.first == 0) hasher_ = Hasher();
    hasher_.update(slot.input);
    if (unit.is_last_chunk()) digests_[unit.large->entry] = hasher_.finish();
  }

  void write(const Unit& unit, Slot& slot) {
    if (unit.large != nullptr) return write_chunk(unit, slot);
    output_.append_members(slot.records, slot.output);
    uint64_t size = 0;
    for (const ZipRecord& record : slot.records) size += record.size;
    report_progress(size);
  }

  void write_chunk(const Unit& unit, const Slot& slot) {
    LargeMember& member = *unit.large;
    ZipRecord& record = member.record;
    if (unit.first == 0) output_.begin_member(record, member.is_known());
    output_.append_data(slot.output);
    member.written += slot.output.size();
    report_progress(unit.chunk_size());
    if (!member.is_known()) {
      record.crc = join_crc32(record.crc, slot.crc, unit.chunk_size());
      record.packed_size = member.written;
    }
    if (!unit.is_last_chunk()) return;
    output_.end_member(record);
    report_progress(record.size - member.input.size());
  }

  void save_in_cache(const Unit& unit, Slot& slot) {
    const LargeMember* member = unit.large;
    if (!cache_ || member == nullptr || member->is_known() || entries_[member->entry].stored) return;
    cache_->add_chunk(slot.output, slot.input.size(), slot.crc);
    if (unit.is_last_chunk())
      cache_->commit({member->record.size, member->fingerprint, digests_[member->entry]},
                     entries_[member->entry].path, member->record.crc);
  }

  void report_progress(uint64_t bytes) const {
    if (settings_.on_progress) settings_.on_progress(bytes);
  }

  const std::vector<ZipEntry>& entries_;
  const WriteSettings& settings_;
  ZipOutput& output_;
  std::optional<MemberCache> cache_;
  std::vector<std::string> digests_;
  std::vector<LargeMember> large_;
  std::vector<Unit> units_;
  std::vector<Slot> slots_;
  Hasher hasher_;
};

}  // namespace

ZipWriter::ZipWriter(OutputFile& output, WriteSettings settings, bool with_md5)
    : settings_(std::move(settings)), output_(output, settings_.timestamp, with_md5) {}

std::vector<std::string> ZipWriter::add(const std::vector<ZipEntry>& entries) {
  for (const ZipEntry& entry : entries) paths_.add(entry.path, entry.content.size());
  return Batch(entries, settings_, output_).pack();
}

void ZipWriter::add_stream(const std::string& path, const std::function<void(const ByteSink&)>& produce) {
  paths_.add(path, 0);
  ZipRecord record{.path = path, .zip64 = true};
  output_.begin_member(record, false);
  produce([&](std::string_view bytes) {
    output_.append_data(bytes);
    record.crc = join_crc32(record.crc, crc32_of(bytes), bytes.size());
    record.size += bytes.size();
  });
  record.packed_size = record.size;
  output_.end_member(record);
}

ArchiveDigests ZipWriter::finish() { return output_.finish(); }

}  // namespace rockpack
