#include "core/report/html.h"

#include <fmt/core.h>

#include "base/text.h"

namespace rockpack {

Html::Html(const std::string& text) : markup_(escape_html(text)) {}

Html Html::element(const char* name, const Attributes& attributes, const Html& content) {
  Html html;
  html.markup_ = fmt::format("<{}", name);
  for (const auto& [key, value] : attributes)
    html.markup_ += fmt::format(" {}=\"{}\"", key, escape_html(value));
  html.markup_ += fmt::format(">{}</{}>", content.markup_, name);
  return html;
}

Html& Html::operator+=(const Html& more) {
  markup_ += more.markup_;
  return *this;
}

Html operator+(Html left, const Html& right) {
  left += right;
  return left;
}

Html tag(const char* name, const Html& content) { return Html::element(name, {}, content); }

Html tag(const char* name, const std::string& classes, const Html& content) {
  return Html::element(name, {{"class", classes}}, content);
}

}  // namespace rockpack
