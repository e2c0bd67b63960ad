#include "coordinator/run/crowds.h"

#include <gmock/gmock.h>

namespace muster {
namespace {

// One task a node. With `groups`, the nodes are dealt out to that many in turn.
std::vector<size_t> turn_sizes(size_t nodes, size_t groups, bool one_machine) {
  std::vector<v1::Trial> trials(nodes);
  std::vector<v1::Trial*> round;
  round.reserve(nodes);
  for (size_t node = 0; node < nodes; ++node) {
    auto& task = *round.emplace_back(&trials[node])->mutable_task();
    task.set_node(std::to_string(node));
    if (groups > 0) task.mutable_group()->set_name(std::to_string(node % groups));
  }
  std::vector<size_t> sizes;
  for (const auto& turn : turns_of(round, [&](const std::string& node) { return one_machine ? "one" : node; }))
    sizes.push_back(turn.size());
  return sizes;
}

TEST(Crowds, AgentsOnOneMachineTakeTurnsAndOthersDoNot) {
  EXPECT_THAT(turn_sizes(150, 0, true), testing::ElementsAre(64, 64, 22));
  EXPECT_THAT(turn_sizes(150, 0, false), testing::ElementsAre(150));
}

TEST(Crowds, AGroupStaysTogether) {
  EXPECT_THAT(turn_sizes(150, 10, true), testing::ElementsAre(75, 60, 15));
  EXPECT_THAT(turn_sizes(150, 1, true), testing::ElementsAre(150));
}

}  // namespace
}  // namespace muster
