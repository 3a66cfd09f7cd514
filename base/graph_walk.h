// Walks over a graph whose edges are given by a function: `edges(node)` returns a vector of nodes. Each walk
// visits a node only once, so cycles do no harm.
#pragma once

#include <cstddef>
#include <unordered_set>
#include <vector>

#include "base/interrupt.h"

namespace rockpack {

// Every node that can be reached from `start`, in breadth-first order, without `start` itself.
template <class Node, class Edges>
std::vector<Node> reachable_from(Node start, const Edges& edges) {
  throw_if_interrupted();
  std::vector<Node> found{start};
  std::unordered_set<Node> seen{start};
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const Node node : edges(Node(found[next])))
      if (seen.insert(node).second) found.push_back(node);
  }
  found.erase(found.begin());
  return found;
}

// `roots` and every node that can be reached from them, in depth-first post-order. Outside a cycle, each node
// therefore comes after those that it depends on.
template <class Node, class Edges>
std::vector<Node> dependencies_first(const std::vector<Node>& roots, const Edges& edges) {
  struct Step {
    Node node;
    bool is_expanded = false;
  };

  throw_if_interrupted();
  std::vector<Step> stack;
  const auto push = [&](const std::vector<Node>& nodes) {
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) stack.push_back({*node});
  };
  std::vector<Node> order;
  std::unordered_set<Node> seen;
  for (push(roots); !stack.empty();) {
    const Step step = stack.back();
    stack.pop_back();
    if (step.is_expanded) {
      order.push_back(step.node);
    } else if (seen.insert(step.node).second) {
      stack.push_back({step.node, true});
      push(edges(step.node));
    }
  }
  return order;
}

}  // namespace rockpack
