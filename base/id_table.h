#pragma once

#include <cstddef>
#include <deque>
#include <vector>

namespace rockpack {

// A list that is indexed by a typed id, so that ids of different tables cannot be mixed up. `Id` is an enum
// with no enumerators. Nothing is ever removed, so ids and references stay valid.
template <class Id, class Item>
class IdTable {
 public:
  IdTable() = default;
  explicit IdTable(size_t size) : items_(size) {}

  Id add(Item item) {
    items_.push_back(std::move(item));
    return static_cast<Id>(items_.size() - 1);
  }

  Item& operator[](Id id) { return items_[static_cast<size_t>(id)]; }
  const Item& operator[](Id id) const { return items_[static_cast<size_t>(id)]; }
  size_t size() const { return items_.size(); }

  // In the order in which they were added.
  std::vector<Id> ids() const {
    std::vector<Id> all(size());
    for (size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Id>(i);
    return all;
  }

  auto begin() { return items_.begin(); }
  auto end() { return items_.end(); }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }

 private:
  std::deque<Item> items_;
};

}  // namespace rockpack
