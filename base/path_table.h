// A hash table from paths to values, with a row for each file of a package. Hundreds of thousands of nodes,
// allocated and freed one by one, would fragment the heap for all later passes. So the nodes and copies of
// their keys come from one arena, which is freed all at once.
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

  // If the path is in the table already, changes nothing and returns its existing value. Otherwise adds it
  // and returns null.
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
