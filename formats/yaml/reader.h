// The state of reading one YAML file. It collects every mistake with its position, so that the user sees them
// all at once, and it fills in environment variables. table.h builds the readers of values on top of it.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "base/content.h"
#include "formats/yaml/document.h"
#include "formats/yaml/shape.h"

namespace rockpack {

class Reader {
 public:
  // Relative paths start from `folder`.
  Reader(const YamlFile& file, fs::path folder) : file_(file), folder_(std::move(folder)) {}

  const YamlNode& root() const { return file_.root(); }

  void complain(const YamlNode& node, Diagnostic diagnostic);
  size_t complaint_count() const { return complaints_.size(); }
  // Throws the errors, in the file's order, as a usage error.
  void finish();

  // Records an error unless the node is of that kind. An empty value counts as an empty mapping.
  bool expect(const YamlNode& node, YamlNode::Kind kind);
  // Records an error for each unknown or missing key.
  void check_keys(const YamlNode& node, const Shape& record);
  // Runs `step`. If that throws an Error, records it as a mistake at the node and carries on.
  void attempt(const YamlNode& node, const std::function<void()>& step);
  // Hands a scalar's text, with its variables replaced, to `convert`, which may throw.
  void read_text(const YamlNode& node, const std::function<void(const std::string&)>& convert);

  // Replaces each ${VAR}, or throws. `$${` stands for a literal `${`.
  std::string substitute(std::string_view text) const;
  // The variables that a node and those below it take from the environment, with their values.
  std::map<std::string, std::string> variables_in(const YamlNode& node) const;
  fs::path resolve(const std::string& path) const;

  // While this is true, an unset variable is not an error. Its ${NAME} stays in the text, and read_text skips
  // such a value.
  bool keeps_unset_variables = false;

 private:
  struct Complaint {
    std::pair<int, int> place;
    Diagnostic diagnostic;
  };

  const YamlFile& file_;
  fs::path folder_;
  std::vector<Complaint> complaints_;
  mutable std::map<std::string, std::string> taken_;  // Every variable that has been filled in so far.
};

}  // namespace rockpack
