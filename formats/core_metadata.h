// The text files of a .dist-info folder: METADATA, WHEEL and entry_points.txt.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rockpack {

// A file in the format of an email, as METADATA and WHEEL are: header fields, and then a body. Whatever is
// not edited is kept byte for byte, except that a byte order mark is dropped. New lines get the line ending
// that the file already uses. Field names match in any letter case.
class MailHeaders {
 public:
  explicit MailHeaders(std::string_view text = "");

  // Values are trimmed; one that is folded over several lines has them joined by "\n".
  std::optional<std::string> first(std::string_view name) const;
  std::vector<std::string> all(std::string_view name) const;
  // What follows the first empty line.
  std::string body() const;

  // Adds a field after the last one of that name, or else at the end. A value with line breaks is folded.
  void add(std::string_view name, std::string_view value);
  // Replaces all fields of that name with `values`, at the place of the first. An empty list removes them.
  void set_all(std::string_view name, const std::vector<std::string>& values);
  void set(std::string_view name, std::string_view value);
  // Rewrites, each in its place, the fields of that name for which `change` returns another value.
  void edit(std::string_view name, const std::function<std::string(const std::string&)>& change);

  std::string text() const;

 private:
  struct Field {
    std::string name;  // Lower case.
    std::string lines;
  };

  Field make_field(std::string_view name, std::string_view value) const;

  std::vector<Field> fields_;
  std::string rest_;
  std::string newline_ = "\n";
};

// Gives METADATA another version. If a requirement on one of `siblings` does not admit the new version, it is
// replaced with an exact pin to that version.
std::string restamp_metadata(std::string_view text, const std::string& version,
                             const std::vector<std::string>& siblings);

struct EntryPoint {
  std::string group;  // "console_scripts"
  std::string name;
  std::string module;
  std::string attribute;  // May be dotted, or empty.

  bool is_command() const { return group == "console_scripts" || group == "gui_scripts"; }
};

// Throws if a line is malformed.
std::vector<EntryPoint> parse_entry_points(std::string_view text);
// One line of a group: "name = module:attribute [extra]".
EntryPoint parse_entry_point(std::string_view line, std::string group = "console_scripts");
// The Python source of a command, without a #! line. Throws if its name is no plain file name or it names no
// function.
std::string command_source(const EntryPoint& command);

}  // namespace rockpack
