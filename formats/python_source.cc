#include "formats/python_source.h"

#include <algorithm>

#include "base/text.h"

namespace rockpack {
namespace {

// The offset after the string that starts at `at`.
size_t skip_string(std::string_view source, size_t at) {
  const std::string triple(3, source[at]);
  const std::string quote = source.substr(at, 3) == triple ? triple : triple.substr(2);
  for (at += quote.size(); at < source.size(); at += source[at] == '\\' ? 2 : 1)
    if (source.substr(at, quote.size()) == quote) return at + quote.size();
  return source.size();
}

// The offset after the logical line that starts at `at`. A line continues inside brackets and strings, and
// after a backslash.
size_t skip_logical_line(std::string_view source, size_t at) {
  int depth = 0;
  while (at < source.size()) {
    const char c = source[at];
    if (c == '\n' && depth <= 0) return at + 1;
    if (c == '"' || c == '\'') {
      at = skip_string(source, at);
    } else if (c == '#') {
      at = source.find('\n', at);
    } else if (c == '\\') {
      at += source.substr(at, 2) == "\\\r" ? 3 : 2;
    } else {
      if (c == '(' || c == '[' || c == '{') ++depth;
      if (c == ')' || c == ']' || c == '}') --depth;
      ++at;
    }
  }
  return source.size();
}

}  // namespace

bool is_python_script(const Content& content) {
  const std::string start = content.read(0, std::min<uint64_t>(content.size(), 512));
  const std::string line = start.substr(0, start.find('\n'));
  return matches_glob("#!*python*", line) || matches_glob("#!/bin/sh\n'''exec'*python*", start);
}

std::string with_first_statement(const std::string& source, const std::string& statement) {
  size_t at = source.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  while (at < source.size()) {
    const size_t end = skip_logical_line(source, at);
    const std::string line(trim(std::string_view(source).substr(at, end - at)));
    if (!matches_any_glob({"", "#*", "[\"']*", "[rRuU][\"']*", "from*[ \t]__future__[ \t]*"}, line)) break;
    at = end;
  }
  const bool lacks_newline = at == source.size() && at > 0 && source.back() != '\n';
  return source.substr(0, at) + (lacks_newline ? "\n" : "") + statement + "\n" + source.substr(at);
}

}  // namespace rockpack
