#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

namespace rockpack {

template <class Item>
void append(std::vector<Item>& list, const std::vector<Item>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

// Appends `item` unless the list has it already. The search is linear, so this is for short lists.
template <class Item>
void add_once(std::vector<Item>& list, const std::type_identity_t<Item>& item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(item);
}

}  // namespace rockpack
