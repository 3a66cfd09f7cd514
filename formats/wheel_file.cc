#include "formats/wheel_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <set>
#include <utility>

#include "base/digest.h"
#include "base/error.h"
#include "base/path_table.h"
#include "base/text.h"
#include "formats/version.h"

namespace rockpack {
namespace {

std::string tag_set(std::vector<std::string> tags) {
  std::ranges::sort(tags);
  tags.erase(std::unique(tags.begin(), tags.end()), tags.end());
  return join(tags, ".");
}

// Removes one row from the front of `text`. A quoted field may hold commas, line breaks and doubled quotes.
std::vector<std::string> take_csv_row(std::string_view& text) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  while (!text.empty()) {
    const char letter = text.front();
    text.remove_prefix(1);
    if (quoted && letter == '"' && text.starts_with('"')) {
      fields.back() += letter;
      text.remove_prefix(1);
    } else if (letter == '"' && (quoted || fields.back().empty())) {
      quoted = !quoted;
    } else if (!quoted && (letter == '\n' || letter == '\r')) {
      break;
    } else if (!quoted && letter == ',') {
      fields.emplace_back();
    } else {
      fields.back() += letter;
    }
  }
  return fields;
}

RecordRow to_row(const std::vector<std::string>& fields) {
  const auto malformed = [&](std::string_view what) {
    return Error(fmt::format("RECORD's row for '{}' {}", fields[0], what));
  };
  if (fields.size() != 3) throw malformed(fmt::format("has {} columns, not 3", fields.size()));
  RecordRow row{.path = fields[0]};
  if (const std::string& hash = fields[1]; !hash.empty()) {
    const size_t equals = hash.find('=');
    if (equals == std::string::npos) throw malformed("has a hash that names no algorithm");
    row.algorithm = hash.substr(0, equals);
    row.digest = from_base64(hash.substr(equals + 1));
  }
  if (const std::string_view size = trim(fields[2]); !size.empty()) {
    const auto [end, error] = std::from_chars(size.begin(), size.end(), row.size.emplace());
    if (error != std::errc() || end != size.end()) throw malformed("has a size that is no number");
  }
  return row;
}

[[noreturn]] void refuse_folders(const fs::path& path, const std::string& project,
                                 const std::vector<std::string>& folders) {
  Diagnostic problem{
      .message = fmt::format("{} does not have exactly one .dist-info folder for {}", path.string(), project),
      .help = "build the wheel again, or give it back its own file name"};
  if (!folders.empty()) problem.notes.push_back("it has " + join(folders, ", "));
  throw Error(problem);
}

std::string find_dist_info(const WheelFile& wheel, const fs::path& path) {
  std::set<std::string> folders;
  for (const ZipMember& member : wheel.members) {
    const std::string top = member.path.substr(0, member.path.find('/'));
    if (top.ends_with(".dist-info") && top != member.path) folders.insert(top);
  }
  if (folders.size() == 1) return *folders.begin();
  const auto is_own = [&](const std::string& folder) { return is_dist_info_of(folder, wheel.name.name); };
  if (std::ranges::count_if(folders, is_own) != 1)
    refuse_folders(path, wheel.name.name, {folders.begin(), folders.end()});
  return *std::ranges::find_if(folders, is_own);
}

std::string find_data_folder(const WheelFile& wheel) {
  std::string usual = fs::path(wheel.dist_info).replace_extension(".data");
  for (const ZipMember& member : wheel.members) {
    std::string top = member.path.substr(0, member.path.find('/'));
    if (top.ends_with(".data") && normalize_project_name(top) == normalize_project_name(usual)) return top;
  }
  return usual;
}

}  // namespace

WheelName parse_wheel_name(const std::string& file_name) {
  const auto malformed = [&](std::string_view why) {
    return Error({.message = fmt::format("{} is not the name of a wheel: {}", file_name, why),
                  .help = "a wheel is named name-version[-build]-python-abi-platform.whl"});
  };
  if (!file_name.ends_with(".whl")) throw malformed("it does not end in .whl");
  const std::string stem = file_name.substr(0, file_name.size() - 4);
  const std::vector<std::string> parts = split(stem, "-");
  const size_t count = parts.size();
  // A wheel variant has a label as the last part of its name. That makes seven parts, or six if there is no
  // build tag. In the second case the third part is a Python tag, where an ordinary name has its build tag.
  if ((count == 7 || (count == 6 && matches_glob("[a-z]*[0-9]", parts[2]))) &&
      matches_any_glob({"*linux*", "any"}, parts[count - 2])) {
    throw Error({.message = fmt::format("{} has the variant label '{}', and wheel variants are not supported",
                                        file_name, parts.back()),
                 .help = "build it with no label; --split-gpus and --each-gpu make packages for each GPU"});
  }
  if ((count != 5 && count != 6) || join(parts, "-") != stem)
    throw malformed("it does not have five or six parts");
  WheelName name{.name = parts[0],
                 .version = parts[1],
                 .build = count == 6 ? parts[2] : "",
                 .python_tags = split(parts[count - 3], "."),
                 .abi_tags = split(parts[count - 2], "."),
                 .platform_tags = split(parts[count - 1], ".")};
  if (!try_parse_version(name.version)) throw malformed(fmt::format("'{}' is not a version", name.version));
  if (count == 6 && std::isdigit(static_cast<unsigned char>(name.build.front())) == 0)
    throw malformed("its build tag does not start with a digit");
  if (name.python_tags.empty() || name.abi_tags.empty() || name.platform_tags.empty())
    throw malformed("a tag is empty");
  return name;
}

std::string to_file_name(const WheelName& name) {
  return fmt::format("{}-{}{}-{}-{}-{}.whl", normalize_project_name(name.name, '_'),
                     normalize_version(name.version), name.build.empty() ? "" : "-" + name.build,
                     tag_set(name.python_tags), tag_set(name.abi_tags), tag_set(name.platform_tags));
}

std::string dist_info_name(const std::string& project, const std::string& version) {
  return fmt::format("{}-{}.dist-info", normalize_project_name(project, '_'), normalize_version(version));
}

bool is_dist_info_of(const std::string& folder, const std::string& project) {
  return normalize_project_name(folder).starts_with(normalize_project_name(project) + "-");
}

std::string normalize_project_name(std::string_view name, char separator) {
  std::string normal;
  for (const char letter : to_lower(name)) {
    if (letter != '-' && letter != '_' && letter != '.') {
      normal += letter;
    } else if (!normal.ends_with(separator)) {
      normal += separator;
    }
  }
  return normal;
}

std::vector<RecordRow> parse_record(std::string_view text) {
  std::vector<RecordRow> rows;
  while (!text.empty()) {
    const std::vector<std::string> fields = take_csv_row(text);
    if (fields.size() > 1 || !fields[0].empty()) rows.push_back(to_row(fields));
  }
  return rows;
}

std::string to_record_line(const RecordRow& row) {
  const bool needs_quotes = row.path.find_first_of(",\"\r\n") != std::string::npos;
  return fmt::format("{},{},{}\n",
                     needs_quotes ? "\"" + replace_all(row.path, "\"", "\"\"") + "\"" : row.path,
                     row.digest.empty() ? "" : row.algorithm + "=" + to_base64url(row.digest),
                     row.size ? std::to_string(*row.size) : "");
}

std::optional<std::string> read_dist_info(const WheelFile& wheel, std::string_view name) {
  const std::string path = fmt::format("{}/{}", wheel.dist_info, name);
  const auto member = std::ranges::find(wheel.members, path, &ZipMember::path);
  if (member == wheel.members.end()) return std::nullopt;
  return member->content.text();
}

std::vector<std::string> check_record(const WheelFile& wheel, const ExpectDigest& expect) {
  const std::string record = wheel.dist_info + "/RECORD";
  const std::optional<std::string> text = read_dist_info(wheel, "RECORD");
  if (!text) return {record + " is absent"};
  const std::vector<RecordRow> rows = parse_record(*text);
  // Of two rows for one path, the later counts.
  PathTable<const RecordRow*> unseen(rows.size());
  for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
    if (!row->path.ends_with('/')) unseen.add(row->path, &*row);
  }
  std::vector<std::string> problems;
  for (const ZipMember& member : wheel.members) {
    const RecordRow** listed = unseen.find(member.path);
    const RecordRow* found = listed ? std::exchange(*listed, nullptr) : nullptr;
    // RECORD cannot hold its own digest, nor those of its signatures.
    if (member.path == record || member.path == record + ".jws" || member.path == record + ".p7s") continue;
    if (!found) {
      problems.push_back(fmt::format("{} is not listed in RECORD", member.path));
      continue;
    }
    const RecordRow& row = *found;
    if (row.size && *row.size != member.content.size()) {
      problems.push_back(
          fmt::format("{} has {} bytes, but RECORD says {}", member.path, member.content.size(), *row.size));
    }
    if (row.digest.empty()) {
      problems.push_back(fmt::format("{} has no digest in RECORD", member.path));
    } else if (row.algorithm == "sha256") {
      expect(member, row.digest);
    }
  }
  for (const RecordRow& row : rows) {
    if (const RecordRow** listed = unseen.find(row.path); listed && *listed)
      problems.push_back(fmt::format("{} is listed in RECORD, but is absent", row.path));
  }
  return problems;
}

WheelFile open_wheel(const fs::path& path) {
  WheelFile wheel{.name = parse_wheel_name(path.filename()), .members = read_zip(path)};
  wheel.dist_info = find_dist_info(wheel, path);
  wheel.data_folder = find_data_folder(wheel);
  return wheel;
}

WheelFile read_wheel(const fs::path& path) {
  WheelFile wheel = open_wheel(path);
  if (!is_dist_info_of(wheel.dist_info, wheel.name.name))
    refuse_folders(path, wheel.name.name, {wheel.dist_info});
  try {
    wheel.record_problems = check_record(wheel, expect_sha256);
  } catch (const Error& error) {
    throw Error(fmt::format("{} is corrupt: {}", path.string(), error.diagnostics().front().message));
  }
  return wheel;
}

}  // namespace rockpack
