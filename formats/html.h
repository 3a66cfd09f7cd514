// Markup as a type of its own. Text becomes Html only by being escaped, so a file's name cannot become a tag.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rockpack {

class Html {
 public:
  using Attributes = std::vector<std::pair<const char*, std::string>>;

  Html() = default;
  Html(const std::string& text);
  Html(const char* text) : Html(std::string(text)) {}

  // Attribute values are escaped. The names of the element and its attributes are not, so they must be
  // literals and never input.
  static Html element(const char* name, const Attributes& attributes, const Html& content);

  Html& operator+=(const Html& more);
  const std::string& markup() const { return markup_; }

 private:
  std::string markup_;
};

Html operator+(Html left, const Html& right);

Html tag(const char* name, const Html& content);
// `classes` is the value of the class attribute.
Html tag(const char* name, const std::string& classes, const Html& content);

// A whole page that has no script and fetches nothing. `style_sheet` is not escaped, so it must not be input.
std::string html_page(const std::string& title, std::string_view style_sheet, const Html& body);
// Whether html_page made this page, in any release of rockpack.
bool is_own_page(const std::string& page);

}  // namespace rockpack
