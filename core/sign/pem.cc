#include "core/sign/pem.h"

#include <fmt/core.h>

#include "base/text.h"

namespace rockpack {
namespace {

constexpr std::string_view dashes = "-----";
constexpr std::string_view begin = "-----BEGIN ";
constexpr size_t line_length = 64;

// An encrypted key of the old kind starts with headers, such as "Proc-Type: 4,ENCRYPTED".
std::string lay_out(const std::string& body) {
  const std::vector<std::string> words = split(body, " \t\r\n");
  std::string lines;
  size_t next = 0;
  for (; next + 1 < words.size() && words[next].ends_with(':'); next += 2)
    lines += words[next] + " " + words[next + 1] + "\n";
  if (next > 0) lines += "\n";
  std::string base64;
  for (; next < words.size(); ++next) base64 += words[next];
  for (size_t at = 0; at < base64.size(); at += line_length) lines += base64.substr(at, line_length) + "\n";
  return lines;
}

}  // namespace

std::vector<std::string> pem_blocks(const std::string& pasted) {
  const std::string text = replace_all(replace_all(pasted, "\\r", ""), "\\n", "\n");
  std::vector<std::string> blocks;
  for (size_t at = text.find(begin); at != std::string::npos; at = text.find(begin, at)) {
    at += begin.size();
    const size_t label_end = text.find(dashes, at);
    if (label_end == std::string::npos) break;
    const std::string label = text.substr(at, label_end - at);
    at = label_end + dashes.size();
    const std::string body = text.substr(at, text.find(dashes, at) - at);
    blocks.push_back(fmt::format("-----BEGIN {0}-----\n{1}-----END {0}-----\n", label, lay_out(body)));
  }
  return blocks;
}

}  // namespace rockpack
