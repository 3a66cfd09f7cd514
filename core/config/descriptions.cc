// Reads a package's summary and URLs. They must meet PyPI's rules here, since a package that PyPI refuses at
// upload would have to be built and verified again.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "core/config/tables.h"
#include "formats/unicode.h"

namespace rockpack {
namespace {

constexpr size_t longest_summary = 512;

std::string parse_summary(std::string text) {
  // A summary must be one line, and Python's splitlines() also ends a line at each of these.
  for (const char* line_end : {"\v", "\f", "\x1c", "\x1d", "\x1e", "\u0085", "\u2028", "\u2029"})
    text = replace_all(text, line_end, "\n");
  Texts lines;
  for (const std::string& line : split(text, "\r\n"))
    if (!trim(line).empty()) lines.emplace_back(trim(line));
  const std::string summary = join(lines, " ");
  const std::optional<std::u32string> characters = decode_utf8(summary);
  if (!characters) throw Error("this summary is not UTF-8 text");
  if (characters->size() <= longest_summary) return summary;
  throw Error(Diagnostic{.message = fmt::format("this summary has {} characters, and PyPI takes at most {}",
                                                characters->size(), longest_summary),
                         .help = "shorten it to one sentence"});
}

bool is_made_of(std::string_view text, std::string_view marks) {
  return std::ranges::all_of(text, [&](unsigned char byte) {
    return std::isalnum(byte) != 0 || byte >= 0x80 || marks.find(static_cast<char>(byte)) != marks.npos;
  });
}

// The authority is [user@]name[:port], where the host name may be an IPv6 address in brackets.
bool has_host_name(std::string_view authority) {
  authority.remove_prefix(authority.rfind('@') + 1);
  if (const size_t colon = authority.rfind(':'); colon != authority.npos && !authority.ends_with(']')) {
    const std::string port(authority.substr(colon + 1));
    if (matches_glob("*[!0-9]*", port) || port.size() > 5 || std::stoi("0" + port) > 65535) return false;
    authority = authority.substr(0, colon);
  }
  if (authority.starts_with('[') && authority.ends_with(']'))
    return authority.size() > 2 && is_made_of(authority.substr(1, authority.size() - 2), ":.");
  return !authority.empty() && !authority.starts_with('.') && is_made_of(authority, "-._");
}

bool is_url(const std::string& text, const Texts& schemes) {
  const size_t end = text.find("://");
  const std::optional<std::u32string> characters = decode_utf8(text);
  if (end == std::string::npos || !characters || !std::ranges::all_of(*characters, is_printable) ||
      !is_made_of(text, "-._~:/?#[]@!$&'()*+,;=%"))
    return false;
  const std::string scheme = to_lower(text.substr(0, end));
  const std::string rest = text.substr(end + 3);
  return std::ranges::count(schemes, scheme) > 0 &&
         ((scheme == "file" && rest.starts_with('/')) ||
          has_host_name(rest.substr(0, rest.find_first_of("/?#"))));
}

}  // namespace

Type<std::string> summary_type() { return scalar<std::string>(parse_summary); }

Type<std::string> url_type(const Texts& schemes) {
  return {{.title = "URL"}, [schemes](const YamlNode& node, std::string& url, Reader& reader) {
            reader.read_text(node, [&](const std::string& given) {
              url = trim(given);
              const bool is_unset = reader.keeps_unset_variables && url.find("${") != std::string::npos;
              if (url.empty() || is_unset || is_url(url, schemes)) return;
              throw Error(Diagnostic{
                  .message = fmt::format("'{}' is not a URL", url),
                  .help = is_url("https://" + url, schemes)
                              ? "did you mean https://" + url + "?"
                              : fmt::format("give one of {}:// and a host name, and write a space as %20",
                                            join(schemes, "://, "))});
            });
          }};
}

}  // namespace rockpack
