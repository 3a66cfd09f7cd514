#include "plugins/wheel/links.h"

#include <fmt/core.h>

#include <rockpack/values.hpp>

#include "base/text.h"

namespace rockpack::wheel {

Links parse_links(const std::string& page, const std::string& key) {
  const std::string lower = to_lower(page);
  const auto corrupt = [&] {
    return sdk::Failure({.message = key + " is not an index page, or is cut short",
                         .help = "fix or remove it, and publish again"});
  };
  if (!trim(page).empty() && page.find('<') == std::string::npos) throw corrupt();
  Links anchors;
  for (size_t start = lower.find("<a"); start != std::string::npos; start = lower.find("<a", start + 2)) {
    if (lower.find_first_of(" \t\r\n", start) != start + 2) continue;
    size_t end = page.find_first_of("\"'>", start);
    while (end != std::string::npos && page[end] != '>') {
      end = page.find(page[end], end + 1);
      if (end != std::string::npos) end = page.find_first_of("\"'>", end + 1);
    }
    const size_t close = lower.find("</a", end);
    if (close == std::string::npos) throw corrupt();
    anchors[std::string(trim(page.substr(end + 1, close - end - 1)))] =
        trim(page.substr(start + 2, end - start - 2));
    start = close;
  }
  return anchors;
}

std::string render_links(const std::string& title, const Links& anchors) {
  std::string page = fmt::format(R"(<!DOCTYPE html>
<html>
<head>
<meta charset="utf-8">
<meta name="pypi:repository-version" content="1.0">
<title>{}</title>
</head>
<body>
)",
                                 escape_html(title));
  for (const auto& [text, attributes] : anchors) page += fmt::format("<a {}>{}</a><br>\n", attributes, text);
  return page + "</body>\n</html>\n";
}

}  // namespace rockpack::wheel
