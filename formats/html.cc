#include "formats/html.h"

#include <fmt/core.h>

#include "base/own_version.h"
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

std::string html_page(const std::string& title, std::string_view style_sheet, const Html& body) {
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
      "'unsafe-inline'\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<meta name=\"generator\" content=\"rockpack {}\">\n{}\n<style>\n{}</style></head>\n{}</html>\n",
      rockpack_version(), tag("title", title).markup(), style_sheet, tag("body", body).markup());
}

bool is_own_page(const std::string& page) {
  return page.find(R"(<meta name="generator" content="rockpack )") != std::string::npos;
}

}  // namespace rockpack
