// An archive is `KPAK`, a u32 version and the u64 offset of a MessagePack table, whose `toc` maps each
// binary to its targets. A reference is a MessagePack map too.
#include "formats/kpack.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/little_endian.h"

namespace rockpack {
namespace {

using nlohmann::json;

constexpr uint64_t header_size = 16;
constexpr int deepest_nesting = 16;

// The MessagePack reader recurses, so a first pass with this refuses what would overflow the stack.
class DepthCheck : public json::json_sax_t {
 public:
  bool start_object(size_t) override { return ++depth_ <= deepest_nesting; }
  bool start_array(size_t) override { return ++depth_ <= deepest_nesting; }
  bool end_object() override { return depth_-- > 0; }
  bool end_array() override { return depth_-- > 0; }
  bool parse_error(size_t, const std::string&, const json::exception&) override { return false; }

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool key(string_t&) override { return true; }

  bool is_too_deep() const { return depth_ > deepest_nesting; }

 private:
  int depth_ = 0;
};

// Padding may follow the value.
json read_table(const Content& content, const std::string& where) {
  if (content.size() > most_kpack_table_bytes) {
    throw Error(fmt::format("{} has a table of {} bytes; the limit is {} MiB", where, content.size(),
                            most_kpack_table_bytes >> 20));
  }
  const std::string bytes = content.text();
  DepthCheck check;
  const bool parses = json::sax_parse(bytes, &check, json::input_format_t::msgpack, false);
  if (check.is_too_deep())
    throw Error(
        fmt::format("{} has a table that is nested past the limit of {} levels", where, deepest_nesting));
  if (!parses) throw Error(where + " is truncated or inconsistent: its table does not parse");
  return json::from_msgpack(bytes, false);
}

void require_within(const json& offset, const json& size, uint64_t end, const std::string& where) {
  if (offset.get<uint64_t>() > end || size.get<uint64_t>() > end - offset.get<uint64_t>())
    throw Error(where + " is inconsistent: its code reaches into its table");
}

}  // namespace

std::vector<std::string> read_kpack_search_paths(const Content& section, const std::string& where) try {
  return read_table(section, where).at("kpack_search_paths").get<std::vector<std::string>>();
} catch (const json::exception& problem) {
  throw Error(fmt::format("{} is inconsistent: {}", where, problem.what()));
}

bool is_kpack_archive(const Content& content) { return content.starts_with("KPAK"); }

std::map<std::string, uint64_t> read_kpack_targets(const Content& archive, const std::string& where) try {
  if (archive.size() < header_size) throw Error(where + " is truncated: it ends inside its header");
  const std::string header = archive.read(0, header_size);
  if (const uint64_t version = little_endian_at(header, 4, 4); version != 1)
    throw Error(fmt::format("{} is in kpack format {}, and rockpack reads format 1", where, version));
  const uint64_t start = little_endian_at(header, 8, 8);
  if (start >= archive.size()) throw Error(where + " is truncated: it ends before its table");

  const json table = read_table(archive.slice(start, archive.size() - start), where);
  if (table.contains("zstd_offset"))
    require_within(table.at("zstd_offset"), table.at("zstd_size"), start, where);
  for (const json& blob : table.value("blobs", json::array()))
    require_within(blob.at("offset"), blob.at("size"), start, where);

  std::map<std::string, double> unpacked;
  double total = 0;
  for (const json& binary : table.at("toc")) {
    for (const auto& [target, kernel] : binary.get_ref<const json::object_t&>()) {
      const double size = std::max(1.0, static_cast<double>(kernel.value("original_size", uint64_t{0})));
      unpacked[target] += size;
      total += size;
    }
  }
  std::map<std::string, uint64_t> shares;
  for (const auto& [target, size] : unpacked)
    shares[target] = static_cast<uint64_t>(size / total * static_cast<double>(archive.size()));
  return shares;
} catch (const json::exception& problem) {
  throw Error(fmt::format("{} is inconsistent: {}", where, problem.what()));
}

}  // namespace rockpack
