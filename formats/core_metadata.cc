#include "formats/core_metadata.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/text.h"
#include "formats/requirement.h"
#include "formats/wheel_file.h"

namespace rockpack {
namespace {

std::string value_of(std::string_view lines) {
  std::vector<std::string> parts;
  for (const std::string& line : split(lines.substr(lines.find(':') + 1), "\n"))
    parts.emplace_back(trim(line));
  return std::string(trim(join(parts, "\n")));
}

bool is_dotted_name(std::string_view name) {
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '.' || letter >= 0x80;
  };
  return !name.empty() && std::ranges::all_of(name, is_allowed) && join(split(name, "."), ".") == name;
}

}  // namespace

MailHeaders::MailHeaders(std::string_view text) {
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  if (const size_t end = text.find('\n');
      end != std::string_view::npos && text.substr(0, end).ends_with('\r'))
    newline_ = "\r\n";
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    const size_t colon = line.find_first_of(": \t");
    if (line.find_first_of(" \t") == 0 && !fields_.empty()) {
      fields_.back().lines += line;
    } else if (colon != std::string_view::npos && colon > 0 && line[colon] == ':') {
      fields_.push_back({to_lower(line.substr(0, colon)), std::string(line)});
    } else {
      break;
    }
    text.remove_prefix(line.size());
  }
  rest_ = text;
}

std::optional<std::string> MailHeaders::first(std::string_view name) const {
  const std::vector<std::string> values = all(name);
  return values.empty() ? std::nullopt : std::optional(values.front());
}

std::vector<std::string> MailHeaders::all(std::string_view name) const {
  const std::string key = to_lower(name);
  std::vector<std::string> values;
  for (const Field& field : fields_) {
    if (field.name == key) values.push_back(value_of(field.lines));
  }
  return values;
}

std::string MailHeaders::body() const {
  return rest_.substr(rest_.starts_with(newline_) ? newline_.size() : 0);
}

MailHeaders::Field MailHeaders::make_field(std::string_view name, std::string_view value) const {
  const std::string folded = join(split(value, "\r\n"), newline_ + "        ");
  return {to_lower(name), fmt::format("{}: {}{}", name, folded, newline_)};
}

void MailHeaders::add(std::string_view name, std::string_view value) {
  const auto last = std::ranges::find(fields_.rbegin(), fields_.rend(), to_lower(name), &Field::name);
  fields_.insert(last == fields_.rend() ? fields_.end() : last.base(), make_field(name, value));
}

void MailHeaders::set_all(std::string_view name, const std::vector<std::string>& values) {
  const std::string key = to_lower(name);
  auto position = std::ranges::find(fields_, key, &Field::name) - fields_.begin();
  std::erase_if(fields_, [&](const Field& field) { return field.name == key; });
  for (const std::string& value : values)
    fields_.insert(fields_.begin() + position++, make_field(name, value));
}

void MailHeaders::set(std::string_view name, std::string_view value) { set_all(name, {std::string(value)}); }

void MailHeaders::edit(std::string_view name, const std::function<std::string(const std::string&)>& change) {
  const std::string key = to_lower(name);
  for (Field& field : fields_) {
    if (field.name != key) continue;
    const std::string value = value_of(field.lines);
    if (const std::string changed = change(value); changed != value) field = make_field(name, changed);
  }
}

std::string MailHeaders::text() const {
  std::string text;
  for (const Field& field : fields_) {
    // The old last line may lack its newline.
    if (!text.empty() && !text.ends_with('\n')) text += newline_;
    text += field.lines;
  }
  // A body that starts with a space would otherwise read as more of the last field.
  if (!text.empty() && rest_.find_first_of(" \t") == 0) text += newline_;
  return text + rest_;
}

std::string restamp_metadata(std::string_view text, const std::string& version,
                             const std::vector<std::string>& siblings) {
  MailHeaders metadata(text);
  metadata.set("Version", normalize_version(version));
  metadata.edit("Requires-Dist", [&](const std::string& line) {
    Requirement requirement = parse_requirement(line);
    const auto is_it = [&](const std::string& sibling) { return is_same_project(sibling, requirement.name); };
    if (std::ranges::none_of(siblings, is_it) || satisfies(parse_version(version), requirement.specifiers))
      return line;
    requirement.specifiers = {{"==", normalize_version(version)}};
    return to_string(requirement);
  });
  return metadata.text();
}

EntryPoint parse_entry_point(std::string_view line, std::string group) {
  const size_t equals = line.find('=');
  std::string_view target = equals == std::string_view::npos ? "" : line.substr(equals + 1);
  target = target.substr(0, target.find('['));
  const size_t colon = target.find(':');
  EntryPoint entry{
      .group = std::move(group),
      .name = std::string(trim(line.substr(0, equals))),
      .module = std::string(trim(target.substr(0, colon))),
      .attribute = std::string(colon == std::string_view::npos ? "" : trim(target.substr(colon + 1)))};
  // Values in other groups may have any syntax.
  if (entry.name.empty() || equals == std::string_view::npos || (entry.is_command() && entry.module.empty()))
    throw Error(fmt::format("the entry point '{}' is not of the form name = module:function", trim(line)));
  return entry;
}

std::vector<EntryPoint> parse_entry_points(std::string_view text) {
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  std::vector<EntryPoint> entries;
  std::string group;
  for (const std::string& whole_line : split(text, "\r\n")) {
    const std::string_view line = trim(whole_line);
    if (line.empty() || line.front() == '#' || line.front() == ';') continue;
    if (line.front() == '[' && line.back() == ']') {
      group = trim(line.substr(1, line.size() - 2));
    } else {
      entries.push_back(parse_entry_point(line, group));
    }
  }
  return entries;
}

std::string command_source(const EntryPoint& command) {
  if (!is_contained_path(command.name) || command.name == "." || command.name.find('/') != std::string::npos)
    throw Error(fmt::format("the entry point '{}' cannot be a command: its name is a path", command.name));
  if (!is_dotted_name(command.module) || !is_dotted_name(command.attribute))
    throw Error(
        fmt::format("the entry point '{}' cannot be a command: it names no module:function", command.name));
  return fmt::format("import sys\n\nfrom {} import {}\n\nif __name__ == \"__main__\":\n    sys.exit({}())\n",
                     command.module, split(command.attribute, ".").front(), command.attribute);
}

}  // namespace rockpack
