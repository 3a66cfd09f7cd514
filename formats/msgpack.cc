#include "formats/msgpack.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace rockpack {
namespace {

using nlohmann::json;

// The library's parser is recursive. A first pass with this handler refuses input that is nested deeply
// enough to overflow the stack.
class DepthCheck : public json::json_sax_t {
 public:
  explicit DepthCheck(int limit) : limit_(limit) {}

  bool start_object(size_t) override { return ++depth_ <= limit_; }
  bool start_array(size_t) override { return ++depth_ <= limit_; }
  bool end_object() override { return depth_-- > 0; }
  bool end_array() override { return depth_-- > 0; }
  bool parse_error(size_t, const std::string&, const json::exception& problem) override {
    constexpr int unexpected_end = 110;
    is_cut_short_ = problem.id == unexpected_end;
    return false;
  }

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool key(string_t&) override { return true; }

  bool is_too_deep() const { return depth_ > limit_; }
  bool is_cut_short() const { return is_cut_short_; }

 private:
  int limit_;
  int depth_ = 0;
  bool is_cut_short_ = false;
};

}  // namespace

json read_msgpack(const Content& content, int deepest_nesting, const std::string& where) {
  if (content.size() > most_msgpack_bytes) {
    throw Error(fmt::format("{} has a table of {} bytes; the limit is {} MiB", where, content.size(),
                            most_msgpack_bytes >> 20));
  }
  const std::string bytes = content.text();
  DepthCheck check(deepest_nesting);
  if (json::sax_parse(bytes, &check, json::input_format_t::msgpack, false))
    return json::from_msgpack(bytes, false);
  if (check.is_too_deep())
    throw Error(
        fmt::format("{} has a table that is nested past the limit of {} levels", where, deepest_nesting));
  if (check.is_cut_short()) throw Error(where + " is truncated or inconsistent: its table does not parse");
  return nullptr;
}

}  // namespace rockpack
