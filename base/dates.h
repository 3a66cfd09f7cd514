// Times as ISO 8601 spells them.
#pragma once

#include <ctime>
#include <optional>
#include <string>

namespace rockpack {

// Gives UTC, as in "2026-01-31T02:00:00Z". Times in this form sort correctly as text.
std::string format_time(time_t time);
// Accepts any time zone, and drops fractions of a second.
std::optional<time_t> parse_time(const std::string& text);

}  // namespace rockpack
