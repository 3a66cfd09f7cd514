#include "base/graph_walk.h"

#include <gmock/gmock.h>

#include <csignal>
#include <cstdlib>

#include "base/error.h"

namespace rockpack {
namespace {

using testing::ElementsAre;
using Nodes = std::vector<int>;

// Two nodes in each layer, each leading to both of the layer below.
Nodes diamond_edges(int node) { return node < 2 ? Nodes{} : Nodes{node / 2 * 2 - 1, node / 2 * 2 - 2}; }

TEST(GraphWalk, GivesTheNearestOrTheDependenciesFirst) {
  EXPECT_THAT(reachable_from(4, diamond_edges), ElementsAre(3, 2, 1, 0));
  EXPECT_THAT(dependencies_first(Nodes{4, 5}, diamond_edges), ElementsAre(1, 0, 3, 2, 4, 5));
}

TEST(GraphWalk, AsksEachNodeOnceHoweverDeepTheDiamondsAre) {
  constexpr int top = 100'000;
  int asked = 0;
  const auto edges = [&](int node) {
    ++asked;
    return diamond_edges(node);
  };
  EXPECT_EQ(reachable_from(top, edges).size(), top);
  EXPECT_EQ(dependencies_first(Nodes{top}, edges).size(), top + 1);
  EXPECT_EQ(asked, 2 * (top + 1));
}

TEST(GraphWalk, EndsOnACycle) {
  const auto ring = [](int node) { return Nodes{(node + 1) % 3}; };
  EXPECT_THAT(reachable_from(0, ring), ElementsAre(1, 2));
  EXPECT_THAT(dependencies_first(Nodes{0}, ring), ElementsAre(2, 1, 0));
}

// Exits with the number of walks that an interrupt stopped.
[[noreturn]] void walk_after_interrupt() {
  catch_interrupts();
  std::raise(SIGTERM);
  int stopped = 0;
  for (const bool nearest_first : {true, false}) {
    try {
      nearest_first ? reachable_from(4, diamond_edges) : dependencies_first(Nodes{4}, diamond_edges);
    } catch (const Error&) {
      ++stopped;
    }
  }
  std::_Exit(stopped);
}

TEST(GraphWalkDeathTest, StopsAtAnInterrupt) {
  EXPECT_EXIT(walk_after_interrupt(), testing::ExitedWithCode(2), "");
}

}  // namespace

}  // namespace rockpack
