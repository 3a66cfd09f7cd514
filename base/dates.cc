#include "base/dates.h"

#include <array>

namespace rockpack {

std::string format_time(time_t time) {
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&time, &parts))};
}

std::optional<time_t> parse_time(const std::string& text) {
  std::tm time{};
  if (strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &time) == nullptr) return std::nullopt;
  std::tm zone{};
  if (const size_t sign = text.find_first_of("+-", text.find('T')); sign != std::string::npos)
    strptime(text.c_str() + sign, "%z", &zone);
  return timegm(&time) - zone.tm_gmtoff;
}

}  // namespace rockpack
