#include "plugins/conda/prefix_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "formats/absolute_paths.h"

namespace rockpack::conda {
namespace {

constexpr size_t longest_shebang = 127;
// The first block is small, because most binary files have a NUL near their start and need not be read
// further.
constexpr uint64_t first_block_size = 4096;
constexpr uint64_t block_size = uint64_t{4} << 20;

// The kernel cuts a long #! line short, and has no way to quote a space in it. In those cases the line is
// changed to find the interpreter on PATH.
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

sdk::Content with_placeholder(const sdk::Host& host, sdk::Content content, const Strings& build_prefixes,
                              const std::function<bool(const std::string&)>& is_packaged) {
  std::vector<sdk::Content> parts;
  bool has_placeholder = false;
  const uint64_t size = host.size(content);
  for (uint64_t done = 0, wanted = first_block_size; done < size; wanted = std::max(wanted, block_size)) {
    std::string text = host.read(content, done, wanted);
    if (text.find('\0') != std::string::npos) return nullptr;
    // End the block after a newline or a quote, so that no path is cut in two. A block that has neither is
    // read again at a larger size.
    if (done + text.size() < size) text.resize(text.find_last_of("\n\"") + 1);
    if (text.empty()) wanted *= 2;
    const std::string changed = replace_prefixes(text, build_prefixes, text_placeholder, is_packaged);
    // A prefix that was itself built for conda may hold the placeholder already.
    has_placeholder |= changed.find(text_placeholder) != std::string::npos;
    parts.push_back(changed == text ? host.slice(content, done, text.size()) : host.bytes(changed));
    done += text.size();
  }
  return has_placeholder ? host.join(parts) : nullptr;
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
