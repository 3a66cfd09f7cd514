// Answers questions about versions and requirements, so that tests can put the same ones to Python's tools.
// Reads a file with one question on each line, in words divided by tabs, and prints one answer for each.
#include <fmt/core.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "formats/manylinux.h"
#include "formats/requirement.h"

namespace rockpack {
namespace {

std::string sign(std::weak_ordering order) {
  return std::is_lt(order) ? "<" : (std::is_gt(order) ? ">" : "=");
}

std::string answer(const std::vector<std::string>& words) {
  const std::string& question = words.at(0);
  if (question == "normalize") return normalize_version(words.at(1));
  if (question == "conda-spelling") return to_conda_version(parse_version(words.at(1)));
  if (question == "order") return sign(parse_version(words.at(1)) <=> parse_version(words.at(2)));
  if (question == "satisfies")
    return satisfies(parse_version(words.at(1)), parse_specifiers(words.at(2))) ? "True" : "False";
  if (question == "applies")
    return applies(parse_requirement(words.at(1)), {.python_version = words.at(2)}) ? "True" : "False";
  const NativeFile file{.name = "file",
                        .needed = {words.at(2)},
                        .version_needs = {{words.at(2), words.at(3)}},
                        .imports = {{.name = words.at(4)}}};
  return platform_needs({file}, words.at(1)).tag;
}

}  // namespace
}  // namespace rockpack

int main(int, char** arguments) {
  using namespace rockpack;
  for (const std::string& line : split(read_file(arguments[1]), "\n")) {
    try {
      fmt::print("{}\n", answer(split(line, "\t")));
    } catch (const Error&) {
      fmt::print("invalid\n");
    }
  }
}
