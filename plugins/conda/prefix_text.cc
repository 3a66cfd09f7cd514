#include "plugins/conda/prefix_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

namespace rockpack::conda {
namespace {

constexpr size_t longest_shebang = 127;

bool is_name_letter(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '_' || letter == '.' || letter == '-' || letter == '+' ||
         letter >= 0x80;
}

// Whether a new path can begin after this text. In ${root}/usr or /srv/usr, /usr only continues one.
bool may_start_path(std::string_view before) {
  if (before.empty()) return true;
  for (const char* lead_in : {"-I", "-L", "-B", "-isystem", ":-", "file://"}) {
    if (before.ends_with(lead_in)) return true;
  }
  return !is_name_letter(before.back()) &&
         std::string_view("/})@").find(before.back()) == std::string_view::npos;
}

std::string rest_of_path(std::string_view after) {
  const auto* end =
      std::ranges::find_if(after, [](char letter) { return letter != '/' && !is_name_letter(letter); });
  return join(split({after.begin(), end}, "/"), "/");
}

// The kernel cuts a #! line short, and cannot quote a space in it.
std::string with_usable_shebang(const std::string& text, const std::string& prefix) {
  const size_t line_end = std::min(text.find('\n'), text.size());
  const size_t start = text.find_first_not_of(' ', 2);
  if (!text.starts_with("#!") || start >= line_end || text.compare(start, prefix.size(), prefix) != 0)
    return text;
  if (line_end <= longest_shebang && prefix.find(' ') == std::string::npos) return text;
  const size_t program_end = std::min(text.find(' ', start + prefix.size()), line_end);
  return "#!/usr/bin/env " + text.substr(text.rfind('/', program_end) + 1);
}

// In each C string the tail moves left and NULs fill the gap, so that no offset changes.
std::string replace_in_c_strings(std::string bytes, const std::string& placeholder,
                                 const std::string& prefix) {
  for (size_t at = 0; (at = bytes.find(placeholder, at)) != std::string::npos;) {
    const size_t size = std::min(bytes.find('\0', at), bytes.size()) - at;
    std::string replaced = replace_all(std::string_view(bytes).substr(at, size), placeholder, prefix);
    replaced.resize(size, '\0');
    bytes.replace(at, size, replaced);
    at += size;
  }
  return bytes;
}

}  // namespace

std::string with_placeholder(std::string text, Strings build_prefixes,
                             const std::function<bool(const std::string&)>& is_packaged) {
  std::ranges::sort(build_prefixes, std::greater(), &std::string::size);
  for (std::string& prefix : build_prefixes) {
    prefix.erase(prefix.find_last_not_of('/') + 1);
    if (prefix.empty()) continue;
    const bool is_shared = prefix == "/usr/local";
    std::string result;
    size_t done = 0;
    for (size_t at = 0; (at = text.find(prefix, at)) != std::string::npos; at += prefix.size()) {
      const std::string_view after = std::string_view(text).substr(at + prefix.size());
      if (!may_start_path(std::string_view(text).substr(0, at)) ||
          (!after.empty() && is_name_letter(after.front())))
        continue;
      if (const std::string rest = rest_of_path(after); is_shared && !rest.empty() && !is_packaged(rest))
        continue;
      result.append(text, done, at - done).append(text_placeholder);
      done = at + prefix.size();
    }
    if (done > 0) text = result.append(text, done);
  }
  return text;
}

void replace_placeholder(const fs::path& file, const Placeholder& placeholder, const std::string& prefix) {
  const char separator = placeholder.binary ? '\0' : '\n';
  if (placeholder.text.find(separator) != std::string::npos)
    throw Error(fmt::format("the prefix placeholder of {} is not a path", file.filename().string()));
  if (placeholder.binary && prefix.size() > placeholder.text.size()) {
    throw Error(
        {.message = fmt::format("{} has room for a prefix of {} characters, and {} has {}",
                                file.filename().string(), placeholder.text.size(), prefix, prefix.size()),
         .help = "install into a shorter path, or build the package with a longer placeholder"});
  }
  OutputFile output(file, static_cast<mode_t>(fs::status(file).permissions()));
  const auto put = [&](const std::string& bytes) {
    if (placeholder.binary) return output.append(replace_in_c_strings(bytes, placeholder.text, prefix));
    const std::string text = replace_all(bytes, placeholder.text, prefix);
    output.append(output.size() == 0 ? with_usable_shebang(text, prefix) : text);
  };
  // Only whole lines or strings are rewritten, so the unfinished end of a block waits for the next.
  std::string pending;
  Content::of_file(file).for_each_block([&](std::string_view block) {
    const size_t finished = block.rfind(separator) + 1;
    if (finished > 0) put(std::exchange(pending, {}).append(block.substr(0, finished)));
    pending += block.substr(finished);
  });
  put(pending);
  output.commit();
}

}  // namespace rockpack::conda
