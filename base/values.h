// Parses the values that users write in a config or on the command line. For bad text, each parser throws a
// usage error that shows the right form.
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

// The text as one word of a shell command. It is quoted only if it has to be.
std::string shell_word(const std::string& text);
// Splits a command line into words, with a shell's rules for quotes and backslashes. No shell will run the
// command, so pipes, redirections and the like are refused.
std::vector<std::string> split_command(const std::string& text);

}  // namespace rockpack
