// Every number is a little-endian u64.
//
// A reference is `RKPKREF1`, the build's name, and the bundle's number.
//
// A code file has these parts:
//   1. `RKPKCODE`, the version (1), the build's name, the file's size and the count of bundles.
//   2. A row for each bundle: its offset, its size (0 if this file has no code for it), its plain size if it
//      is compressed, and the offset and size of an uncompressed copy of the rows of its table.
//   3. Those copies, and then the bundles, with zeros between them for alignment.
//   4. A page of zeros, since HIP reads a whole page from a bundle's start however short the bundle is.
//
// A device list is a series of strings that each end in a NUL. It begins with a heading that has the version
// (2), and the host package's name. For each GPU follow its name, the two pieces of advice, the two paths of
// each of its packages, and an empty string. Version 1 has only one piece of advice, and only the paths of
// code files.
#include "formats/split_code.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/little_endian.h"
#include "formats/zip/deflate.h"

namespace rockpack {
namespace {

constexpr std::string_view reference_magic = "RKPKREF1";
constexpr std::string_view file_magic = "RKPKCODE";
constexpr uint64_t file_version = 1;
constexpr uint64_t reference_size = 32;
constexpr uint64_t code_file_header_size = 48;
constexpr uint64_t row_size = 40;
constexpr uint64_t padding = 4096;

uint64_t plain_size_of(const Bundle& bundle) {
  return bundle.compression ? read_compressed_bundle(bundle.stored, "a bundle").plain->size() : 0;
}

// The bundles at which the code of a large library begins. Each is put on a boundary of the zip writer's
// chunks. The library's chunks then stay the same whatever changes before it, and the cache can supply them.
std::set<uint64_t> starts_of_large_libraries(const CodeFile& file) {
  std::set<uint64_t> starts;
  for (auto each = file.bundles.begin(); each != file.bundles.end();) {
    const uint64_t first = each->first;
    const auto next = file.library_starts.upper_bound(first);
    uint64_t size = 0;
    for (; each != file.bundles.end() && (next == file.library_starts.end() || each->first < *next); ++each)
      size += each->second.stored.size();
    if (size >= 8 * deflate_chunk_size) starts.insert(first);
  }
  return starts;
}

}  // namespace

std::string to_bytes(const BundleReference& reference) {
  return std::string(reference_magic) + reference.build + little_endian(reference.number, 8);
}

std::optional<BundleReference> read_bundle_reference(const Content& content) {
  if (content.size() < reference_size || !content.starts_with(reference_magic)) return std::nullopt;
  const std::string bytes = content.read(0, reference_size);
  return BundleReference{bytes.substr(8, build_name_length), little_endian_at(bytes, 24, 8)};
}

bool is_code_file(const Content& content) { return content.starts_with(file_magic); }

Content to_content(const CodeFile& file) {
  const uint64_t tables_start = code_file_header_size + file.bundle_count * row_size;
  uint64_t bodies_start = tables_start;
  for (const auto& [number, bundle] : file.bundles) bodies_start += table_rows(bundle.entries).size();

  std::string rows(file.bundle_count * row_size, '\0');
  std::string tables;
  Content bodies;
  const std::set<uint64_t> starts = starts_of_large_libraries(file);
  for (const auto& [number, bundle] : file.bundles) {
    const uint64_t alignment = starts.contains(number) ? deflate_chunk_size
                               : bundle.compression    ? 8
                                                       : bundle.alignment;
    bodies.append(Content::of_zeros(-(bodies_start + bodies.size()) % alignment));
    const std::string table = table_rows(bundle.entries);
    std::string row;
    for (const uint64_t field : {bodies_start + bodies.size(), bundle.stored.size(), plain_size_of(bundle),
                                 tables_start + tables.size(), uint64_t{table.size()}})
      append_little_endian(row, field, 8);
    rows.replace(number * row_size, row_size, row);
    tables += table;
    bodies.append(bundle.stored);
  }
  bodies.append(Content::of_zeros(padding));

  Content content = Content::of_bytes(std::string(file_magic) + little_endian(file_version, 8) + file.build +
                                      little_endian(bodies_start + bodies.size(), 8) +
                                      little_endian(file.bundle_count, 8) + rows + tables);
  content.append(bodies);
  return content;
}

CodeFile read_code_file(const Content& content, const std::string& path) {
  if (content.size() < code_file_header_size + padding) throw Error(path + " is truncated");
  const std::string header = content.read(0, code_file_header_size);
  if (const uint64_t version = little_endian_at(header, 8, 8); version != file_version)
    throw Error(fmt::format("{} is a code file of version {}, which a later rockpack wrote", path, version));
  CodeFile file{header.substr(16, build_name_length), little_endian_at(header, 40, 8)};
  const uint64_t room = content.size() - padding;
  if (little_endian_at(header, 32, 8) != content.size() ||
      file.bundle_count > (room - code_file_header_size) / row_size) {
    throw Error(fmt::format("{} is truncated or inconsistent: it claims {} bytes, and there are {}", path,
                            little_endian_at(header, 32, 8), content.size()));
  }
  const std::string rows = content.read(code_file_header_size, file.bundle_count * row_size);
  for (uint64_t number = 0; number < file.bundle_count; ++number) {
    const auto field = [&](uint64_t index) {
      return little_endian_at(rows, number * row_size + index * 8, 8);
    };
    if (field(1) == 0) continue;
    const std::string where = fmt::format("device code bundle {} of {}", number + 1, path);
    const auto range = [&](uint64_t index) {
      if (field(index) > room || field(index + 1) > room - field(index))
        throw Error(where + " is inconsistent: it lies past the file's end");
      return content.slice(field(index), field(index + 1));
    };
    const Bundle& bundle = file.bundles[number] = read_bundle(range(0), where);
    const std::string table = table_rows(bundle.entries);
    if (plain_size_of(bundle) != field(2) || table.size() != field(4) || range(3).text() != table)
      throw Error(where + " is inconsistent: the file's index says otherwise than its own table");
  }
  return file;
}

std::string make_device_list(const std::string& host, const std::vector<ListedDevice>& devices) {
  std::string list = std::string("rockpack device list 2") + '\0' + host + '\0';
  for (const ListedDevice& device : devices) {
    list += device.gpu + '\0' + device.advice + '\0' + device.repair + '\0';
    for (const ListedPackage& each : device.packages) list += each.code_file + '\0' + each.data_file + '\0';
    list += '\0';
  }
  return list;
}

}  // namespace rockpack
