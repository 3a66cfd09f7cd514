// Times as ISO 8601 spells them.
#pragma once

#include <ctime>
#include <optional>
#include <string>

namespace rockpack {

// "2026-01-31T02:00:00Z", which sorts as text.
std::string format_time(time_t time);
// It takes any zone, and drops a fraction of a second.
std::optional<time_t> parse_time(const std::string& text);

}  // namespace rockpack
