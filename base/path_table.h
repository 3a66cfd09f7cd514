// A table with a row for each file of a package. Hundreds of thousands of nodes, freed one by one, would
// leave the heap in pieces for all later passes; these lie together, with copies of their keys, and go at
// once.
#pragma once

#include <algorithm>
#include <memory_resource>
#include <string_view>
#include <unordered_map>

namespace rockpack {

template <class Value>
class PathTable {
 public:
  explicit PathTable(size_t expected_size = 0) { rows_.reserve(expected_size); }

  // Returns the value that it had already, or null.
  const Value* add(std::string_view path, Value value) {
    char* key = static_cast<char*>(memory_.allocate(path.size() + 1, 1));
    std::ranges::copy(path, key);
    const auto [row, is_new] = rows_.try_emplace({key, path.size()}, value);
    return is_new ? nullptr : &row->second;
  }

  // Null if it has none.
  Value* find(std::string_view path) {
    const auto row = rows_.find(path);
    return row == rows_.end() ? nullptr : &row->second;
  }
  const Value* find(std::string_view path) const { return const_cast<PathTable&>(*this).find(path); }

 private:
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<std::string_view, Value> rows_{&memory_};
};

}  // namespace rockpack
