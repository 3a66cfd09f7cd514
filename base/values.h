// Values as a config and the flags spell them. Each parser throws a usage error that shows the right form.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace rockpack {

// "90", which is seconds, "10m", "1h30m", "500ms"
std::chrono::milliseconds parse_duration(const std::string& text);
// "12h", "30d", "2 weeks"
std::chrono::seconds parse_age(const std::string& text);
// "4096", "500 MB", "1.5GiB"
uint64_t parse_size(const std::string& text);
// Decimal, or hexadecimal after "0x".
int64_t parse_integer(const std::string& text);
bool parse_boolean(const std::string& text);
// "5%" or "0.05"
double parse_share(const std::string& text);
// The index of `text` among `choices`, in any letter case.
size_t parse_choice(const std::string& text, const std::vector<std::string>& choices);

// Quoted, if a shell would not take it as it is.
std::string shell_word(const std::string& text);
// Splits at spaces, with a shell's quotes and backslashes. Refuses pipes and the like: no shell will run it.
std::vector<std::string> split_command(const std::string& text);

}  // namespace rockpack
