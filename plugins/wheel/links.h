// A page of the simple repository API, which is a list of HTML anchors.
#pragma once

#include <map>
#include <string>

namespace rockpack::wheel {

// Maps each anchor's text, which is still HTML-escaped, to its attributes.
using Links = std::map<std::string, std::string>;

// This also reads pages that other tools wrote. It throws sdk::Failure, naming `key`, if the text is not an
// index page or is cut short.
Links parse_links(const std::string& page, const std::string& key);
std::string render_links(const std::string& title, const Links& anchors);

}  // namespace rockpack::wheel
