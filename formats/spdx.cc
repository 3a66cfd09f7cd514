#include "formats/spdx.h"

#include "base/text.h"

namespace rockpack {
namespace {

constexpr std::string_view licenses =
#include "embedded/spdx_licenses.txt.inc"
    ;
constexpr std::string_view exceptions =
#include "embedded/spdx_exceptions.txt.inc"
    ;

// The first line of each list is a comment. The rest is identifiers in lower case.
bool is_listed(std::string_view list, const std::string& word) {
  return replace_all(list.substr(list.find('\n')), "\n", " ").find(" " + word + " ") != std::string::npos;
}

bool is_license(const std::string& word) {
  if (word.starts_with("licenseref-")) return !matches_glob("*[!a-z0-9.-]*", word);
  return is_listed(licenses, word.substr(0, word.size() - word.ends_with('+')));
}

}  // namespace

bool is_spdx_expression(std::string_view text) {
  // A state machine over the words. `start` is any place where a licence or "(" must come next.
  enum class After { start, license, with, term } after = After::start;
  int depth = 0;
  for (const std::string& word :
       split(replace_all(replace_all(to_lower(text), "(", " ( "), ")", " ) "), " \t\n")) {
    if (after == After::start && word == "(") {
      ++depth;
    } else if (after == After::start) {
      if (!is_license(word)) return false;
      after = After::license;
    } else if (after == After::with) {
      if (!is_listed(exceptions, word)) return false;
      after = After::term;
    } else if (word == "with" && after == After::license) {
      after = After::with;
    } else if (word == ")" && depth > 0) {
      --depth;
      after = After::term;
    } else if (word == "and" || word == "or") {
      after = After::start;
    } else {
      return false;
    }
  }
  return depth == 0 && (after == After::license || after == After::term);
}

}  // namespace rockpack
