#include <rockpack/values.hpp>

#include "base/file.h"
#include "base/text.h"
#include "formats/core_metadata.h"
#include "formats/manylinux.h"
#include "formats/requirement.h"
#include "formats/wheel_file.h"
#include "plugins/wheel/links.h"
#include "tests/fuzz/targets.h"

namespace rockpack::fuzz {

void fuzz_zip(const std::string& input) {
  static const TemporaryFolder folder;
  const fs::path path = folder.path() / "seed-1.0-py3-none-any.whl";
  write_file(path, input);
  for (const ZipMember& member : read_zip(path)) {
    require(is_contained_path(member.path), "no path escapes");
    may_refuse([&] {
      if (member.content.size() > 0) member.content.read(member.content.size() - 1, 1);
      member.content.for_each_block([](std::string_view) {});
      check_zip_sources(member.content);
    });
  }
  read_dist_info(read_wheel(path), "METADATA");
}

// A version, and after a line break another version or specifiers.
void fuzz_version(const std::string& input) {
  const std::string first = input.substr(0, input.find('\n'));
  const std::string second = input.substr(input.find('\n') + 1);
  const Version version = parse_version(first);
  require(try_parse_version(to_string(version)) == version, "a normal form is the same version");
  if (const auto other = try_parse_version(second))
    require((version <=> *other) == 0 <=> (*other <=> version), "Python's order is antisymmetric");
  may_refuse([&] { to_conda_version(version); });
  satisfies(version, parse_specifiers(second));
}

void fuzz_metadata(const std::string& input) {
  MailHeaders headers(input);
  for (const std::string& line : headers.all("Requires-Dist")) {
    may_refuse([&] {
      const Requirement requirement = parse_requirement(line);
      applies(parse_requirement(to_string(requirement)), {.extras = {"test"}});
    });
  }
  headers.set("Version", "2.0");
  require(MailHeaders(headers.text()).first("Version") == "2.0", "a field that was set reads back");
  may_refuse([&] {
    for (const EntryPoint& entry : parse_entry_points(input))
      if (entry.is_command()) command_source(entry);
  });
  may_refuse([&] {
    for (const RecordRow& row : parse_record(input)) parse_record(to_record_line(row));
  });
  may_refuse([&] { to_file_name(parse_wheel_name(input)); });
  parse_manylinux_tag(input);
}

void fuzz_index_page(const std::string& input) {
  wheel::Links links;
  try {
    links = wheel::parse_links(input, "input");
  } catch (const sdk::Failure&) {
    return;
  }
  require(wheel::parse_links(wheel::render_links("title", links), "output") == links,
          "a page keeps its links");
}

}  // namespace rockpack::fuzz
