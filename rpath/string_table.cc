#include "rpath/string_table.h"

#include <algorithm>

namespace rockpack::elf {

StringTable::StringTable(Content source, std::vector<uint64_t> in_use)
    : source_(std::move(source)), original_(source_.text()), bytes_(original_), in_use_(std::move(in_use)) {
  in_use_.push_back(0);  // Always the empty name.
  std::ranges::sort(in_use_);
}

bool StringTable::has_name_in(uint64_t start, uint64_t end) const {
  const auto first = std::ranges::lower_bound(in_use_, start);
  return first != in_use_.end() && *first < end;
}

void StringTable::release(uint64_t index) {
  if (index >= bytes_.size()) return;
  const size_t previous_end = bytes_.rfind('\0', index);
  if (has_name_in(previous_end + 1, index)) return;  // It is the tail of a longer name.
  for (; index < bytes_.size() && bytes_[index] != '\0' && !has_name_in(index, index + 1); ++index)
    bytes_[index] = '\0';
}

uint64_t StringTable::find_room(uint64_t length) {
  // Leave room for two NULs: the previous name's and this one's.
  for (size_t start = bytes_.find('\0'); start != std::string::npos;) {
    const size_t end = std::min(bytes_.find_first_not_of('\0', start), bytes_.size());
    if (end - start >= length + 2 && !has_name_in(start + 1, start + 1 + length)) return start + 1;
    start = bytes_.find('\0', end);
  }
  // No blank run is long enough, so the table grows. Blanks at its end are used first.
  uint64_t index = bytes_.find_last_not_of('\0') + 2;
  if (has_name_in(index, bytes_.size())) index = bytes_.size();
  bytes_.resize(std::max<uint64_t>(bytes_.size(), index + length + 1));
  return index;
}

uint64_t StringTable::add(const std::string& name) {
  uint64_t index = bytes_.find(name + '\0');
  if (index == std::string::npos) {
    index = find_room(name.size());
    bytes_.replace(index, name.size(), name);
  }
  in_use_.insert(std::ranges::upper_bound(in_use_, index), index);
  return index;
}

uint64_t StringTable::append(std::string_view name) {
  in_use_.push_back(bytes_.size());
  bytes_.append(name).push_back('\0');
  return in_use_.back();
}

Content StringTable::content() const {
  constexpr size_t step = 4096;
  Content result;
  for (size_t at = 0; at < bytes_.size(); at += step) {
    const std::string_view part = std::string_view(bytes_).substr(at, step);
    const bool unchanged = at < original_.size() && original_.compare(at, step, part) == 0;
    result.append(unchanged ? source_.slice(at, part.size()) : Content::of_bytes(std::string(part)));
  }
  return result;
}

}  // namespace rockpack::elf
