// An archive begins with `KPAK`, a u32 version and the u64 offset of a MessagePack table. The table's `toc`
// maps each key and target to an ordinal, which is the index of a code object. The code starts at offset 64,
// in one of two forms:
//   - Plain. The table's `blobs` give the offset and size for each ordinal.
//   - Compressed. A u32 count is followed by a u32 length and a zstd frame for each ordinal.
// A library's reference is a MessagePack map too.
#include "formats/kpack.h"

#include <fmt/core.h>
#include <zstd.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/little_endian.h"
#include "formats/debug_file.h"
#include "formats/msgpack.h"
#include "formats/zstd_stream.h"

namespace rockpack {
namespace {

using nlohmann::json;

constexpr uint64_t kpack_header_size = 16;
constexpr uint64_t code_start = 64;
constexpr uint64_t largest_code_object = uint64_t{2} << 30;
constexpr int deepest_nesting = 16;

json read_map(const Content& content, const std::string& where) {
  json table = read_msgpack(content, deepest_nesting, where);
  if (!table.is_object()) throw Error(where + " is truncated or inconsistent: its table does not parse");
  return table;
}

[[noreturn]] void refuse(const json::exception& problem, const std::string& where) {
  throw Error(fmt::format("{} is inconsistent: {}", where, problem.what()));
}

void require_within(uint64_t offset, uint64_t size, uint64_t end, const std::string& where) {
  if (offset > end || size > end - offset)
    throw Error(where + " is inconsistent: its code reaches into its table");
}

bool is_compressed(const json& table) { return table.contains("zstd_offset"); }

json read_table(const Content& archive, const std::string& where) {
  if (archive.size() < kpack_header_size) throw Error(where + " is truncated: it ends inside its header");
  const std::string header = archive.read(0, kpack_header_size);
  if (const uint64_t version = little_endian_at(header, 4, 4); version != 1)
    throw Error(fmt::format("{} is in kpack format {}, and rockpack reads format 1", where, version));
  const uint64_t start = little_endian_at(header, 8, 8);
  if (start >= archive.size()) throw Error(where + " is truncated: it ends before its table");

  json table = read_map(archive.slice(start, archive.size() - start), where);
  if (is_compressed(table)) require_within(table.at("zstd_offset"), table.at("zstd_size"), start, where);
  for (const json& blob : table.value("blobs", json::array()))
    require_within(blob.at("offset"), blob.at("size"), start, where);
  return table;
}

// The stored bytes of each code object, by ordinal. They are still compressed if the archive is.
std::vector<Content> stored_code(const Content& archive, const json& table, const std::string& where) {
  std::vector<Content> stored;
  if (!is_compressed(table)) {
    for (const json& blob : table.at("blobs"))
      stored.push_back(archive.slice(blob.at("offset"), blob.at("size")));
    return stored;
  }
  const Content frames = archive.slice(table.at("zstd_offset"), table.at("zstd_size"));
  uint64_t at = 0;
  const auto take = [&](uint64_t size) {
    require_within(at, size, frames.size(), where);
    at += size;
    return frames.slice(at - size, size);
  };
  const auto take_number = [&] { return little_endian_at(take(4).text(), 0, 4); };
  for (uint64_t count = take_number(); count > 0; --count) stored.push_back(take(take_number()));
  return stored;
}

using Visit = std::function<void(const std::string& key, const std::string& target, const json& entry,
                                 const Content& stored)>;

void for_each_wanted(const Content& archive, const json& table, const KpackFilter& wanted,
                     const std::string& where, const Visit& visit) {
  const std::vector<Content> stored = stored_code(archive, table, where);
  for (const auto& [key, targets] : table.at("toc").get_ref<const json::object_t&>()) {
    for (const auto& [target, entry] : targets.get_ref<const json::object_t&>()) {
      if (!wanted(key, target)) continue;
      const uint64_t ordinal = entry.at("ordinal");
      if (ordinal >= stored.size())
        throw Error(
            fmt::format("{} is inconsistent: it lists {} for {}, and has no such code", where, key, target));
      visit(key, target, entry, stored[ordinal]);
    }
  }
}

Content decompress(const Content& frame, uint64_t size, const std::string& what) {
  if (size > largest_code_object) throw Error(fmt::format("{} has {} bytes; the limit is 2 GiB", what, size));
  const std::string packed = frame.text();
  std::string plain(size, '\0');
  if (ZSTD_decompress(plain.data(), plain.size(), packed.data(), packed.size()) != size)
    throw Error(what + " does not decompress to the size that the table states");
  return Content::of_bytes(std::move(plain));
}

}  // namespace

KpackReference read_kpack_reference(const Content& section, const std::string& where) try {
  const json reference = read_map(section, where);
  return {reference.at("kernel_name"), reference.at("kpack_search_paths")};
} catch (const json::exception& problem) {
  refuse(problem, where);
}

std::string kpack_key(const std::string& kernel_name, uint64_t index) {
  return fmt::format("{}#{}", kernel_name, index);
}

std::string kernel_name_of(const std::string& key) { return key.substr(0, key.rfind('#')); }

bool is_kpack_archive(const Content& content) { return content.starts_with("KPAK"); }

KpackShares read_kpack_shares(const Content& archive, const std::string& where) try {
  const json table = read_table(archive, where);
  KpackShares shares;
  double total = 0;
  for (const auto& [key, targets] : table.at("toc").get_ref<const json::object_t&>()) {
    for (const auto& [target, entry] : targets.get_ref<const json::object_t&>()) {
      shares[key][target] = std::max(uint64_t{1}, entry.value("original_size", uint64_t{0}));
      total += static_cast<double>(shares[key][target]);
    }
  }
  for (auto& [key, targets] : shares) {
    for (auto& [target, size] : targets)
      size = static_cast<uint64_t>(static_cast<double>(size) / total * static_cast<double>(archive.size()));
  }
  return shares;
} catch (const json::exception& problem) {
  refuse(problem, where);
}

std::vector<Content> unpack_kpack(const Content& archive, const KpackFilter& wanted,
                                  const std::string& where) try {
  const json table = read_table(archive, where);
  std::vector<Content> objects;
  for_each_wanted(archive, table, wanted, where,
                  [&](const std::string& key, const std::string&, const json& entry, const Content& stored) {
                    objects.push_back(is_compressed(table) ? decompress(stored, entry.at("original_size"),
                                                                        fmt::format("{}: {}", where, key))
                                                           : stored);
                  });
  return objects;
} catch (const json::exception& problem) {
  refuse(problem, where);
}

namespace {

// Writes an archive of the wanted code objects. For each one, `store` returns the bytes to store, and may
// change its entry in the table.
Content repack(
    const Content& archive, const KpackFilter& wanted, const std::string& where,
    const std::function<Content(const json& table, json& entry, const Content& stored)>& store) try {
  json table = read_table(archive, where);
  json toc = json::object();
  json blobs = json::array();
  Content code;
  for_each_wanted(
      archive, table, wanted, where,
      [&](const std::string& key, const std::string& target, const json& entry, const Content& old) {
        (toc[key][target] = entry)["ordinal"] = blobs.size();
        const Content stored = store(table, toc[key][target], old);
        blobs.push_back({{"offset", code_start + code.size()}, {"size", stored.size()}});
        if (is_compressed(table)) code.append(Content::of_bytes(little_endian(stored.size(), 4)));
        code.append(stored);
      });
  table["toc"] = std::move(toc);
  std::string count;
  if (is_compressed(table)) {
    count = little_endian(blobs.size(), 4);
    table["zstd_offset"] = code_start;
    table["zstd_size"] = count.size() + code.size();
  } else {
    table["blobs"] = std::move(blobs);
  }

  std::string header = archive.read(0, 8) + little_endian(code_start + count.size() + code.size(), 8);
  header.resize(code_start);
  std::string packed_table;
  json::to_msgpack(table, packed_table);
  Content cut = Content::of_bytes(header + count);
  cut.append(code);
  cut.append(Content::of_bytes(std::move(packed_table)));
  return cut;
} catch (const json::exception& problem) {
  refuse(problem, where);
}

}  // namespace

Content cut_kpack(const Content& archive, const KpackFilter& wanted, const std::string& where) {
  return repack(archive, wanted, where, [](const json&, json&, const Content& stored) { return stored; });
}

Content rewrite_kpack(const Content& archive, const std::function<Content(const Content& code)>& change,
                      Spool& spool, const std::string& where) {
  bool has_changed = false;
  const auto store = [&](const json& table, json& entry, const Content& stored) {
    const Content code = is_compressed(table) ? decompress(stored, entry.at("original_size"), where) : stored;
    const Content changed = change(code);
    if (is_same_content(changed, code)) return stored;
    has_changed = true;
    entry["original_size"] = changed.size();
    return is_compressed(table) ? zstd_frame_of(changed, Compression::standard, spool) : changed;
  };
  const Content result = repack(archive, [](const auto&...) { return true; }, where, store);
  return has_changed ? result : archive;
}

}  // namespace rockpack
