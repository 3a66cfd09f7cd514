// A page of the simple repository API, which is a list of HTML anchors.
#pragma once

#include <map>
#include <string>

namespace rockpack::wheel {

// Each anchor's text, still escaped, to its attributes.
using Links = std::map<std::string, std::string>;

// Takes other tools' pages too. Throws sdk::Failure, naming `key`, if it is no such page.
Links parse_links(const std::string& page, const std::string& key);
std::string render_links(const std::string& title, const Links& anchors);

}  // namespace rockpack::wheel
