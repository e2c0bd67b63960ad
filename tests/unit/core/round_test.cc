#include "coordinator/run/round.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "common/failure.h"
#include "common/text.h"

namespace muster {
namespace {

using testing::ElementsAre;

// Tasks 1, 2 and 3 on n1, n2 and n3 are one group, and task 4 watches on n1.
class RoundTest : public testing::Test {
 protected:
  RoundTest() : round_(plan(), [this](const std::string& node, const v1::Command& command) { note(node, command); }) {}

  void contribute(uint32_t id, const std::string& data, const std::optional<std::vector<uint32_t>>& excerpt = {}) {
    v1::Event event;
    if (excerpt) event.mutable_excerpt()->mutable_ranks()->Add(excerpt->begin(), excerpt->end());
    event.mutable_contribution()->set_task_id(id);
    event.mutable_contribution()->set_key("id");
    event.mutable_contribution()->set_data(data);
    round_.on_event(fmt::format("n{}", id), event, 0);
  }

  void end(uint32_t id, std::optional<v1::Failure::Kind> failure = std::nullopt, const std::string& from = "") {
    v1::Event event;
    event.mutable_outcome()->set_task_id(id);
    if (failure) *event.mutable_outcome()->mutable_failure() = make_failure(*failure, "why");
    round_.on_event(from.empty() ? trials_[id - 1].task().node() : from, event, 1);
  }

  v1::Failure::Kind failure_of(uint32_t id) const { return trials_[id - 1].outcome().failure().kind(); }
  Round& round() { return round_; }
  const std::vector<std::string>& sent() const { return sent_; }

 private:
  std::vector<v1::Trial*> plan() {
    std::vector<v1::Trial*> planned;
    for (uint32_t id = 1; id <= trials_.size(); ++id) {
      auto& task = *planned.emplace_back(&trials_[id - 1])->mutable_task();
      task.set_id(id);
      task.set_watch(id == 4);
      task.set_node(fmt::format("n{}", task.watch() ? 1 : id));
      if (!task.watch()) task.mutable_group()->set_rank(id - 1);
    }
    return planned;
  }

  void note(const std::string& node, const v1::Command& command) {
    if (command.has_gathered()) sent_.push_back(node + " gathered " + join(command.gathered().parts(), ""));
    if (command.has_cancel()) sent_.push_back(node + " cancel");
    if (command.has_stop()) sent_.push_back(node + " stop");
  }

  std::vector<v1::Trial> trials_{4};
  std::vector<std::string> sent_;
  Round round_;
};

TEST_F(RoundTest, GathersInRankOrderOnceAllHaveGiven) {
  contribute(3, "c");
  contribute(1, "a");
  EXPECT_THAT(sent(), ElementsAre());
  contribute(2, "b");
  EXPECT_THAT(sent(), ElementsAre("n1 gathered abc", "n2 gathered abc", "n3 gathered abc"));
}

TEST_F(RoundTest, EachGetsOnlyTheExcerptThatItAskedFor) {
  contribute(1, "a", std::vector<uint32_t>());
  contribute(2, "a", std::vector<uint32_t>{2});
  contribute(3, "c");
  EXPECT_THAT(sent(), ElementsAre("n1 gathered ac", "n2 gathered c", "n3 gathered aac"));
}

TEST_F(RoundTest, PartsThatAgreeAreGivenOnce) {
  for (const uint32_t id : {1, 2, 3}) contribute(id, "a", std::vector<uint32_t>());
  EXPECT_THAT(sent(), ElementsAre("n1 gathered a", "n2 gathered a", "n3 gathered a"));
}

TEST_F(RoundTest, ALaterLookUpIsAnsweredAtOnce) {
  for (const uint32_t id : {1, 2, 3}) contribute(id, std::to_string(id), std::vector<uint32_t>{0});
  contribute(2, "", std::vector<uint32_t>{2, 99, 1});
  EXPECT_THAT(sent(), ElementsAre("n1 gathered 1", "n2 gathered 1", "n3 gathered 1", "n2 gathered 32"));
}

TEST_F(RoundTest, StopsTheWatchWhenTheWorkHasEnded) {
  for (const uint32_t id : {1, 2, 3}) end(id);
  EXPECT_THAT(sent(), ElementsAre("n1 stop"));
  EXPECT_FALSE(round().done());
  end(4);
  EXPECT_TRUE(round().done());
}

TEST_F(RoundTest, OneFailureEndsItsGroup) {
  end(2, v1::Failure::CRASHED);
  round().on_time(5);
  EXPECT_THAT(sent(), ElementsAre("n1 cancel", "n3 cancel", "n1 stop"));
  EXPECT_EQ(failure_of(1), v1::Failure::PEER_FAILED);
  EXPECT_EQ(failure_of(2), v1::Failure::CRASHED);
}

TEST_F(RoundTest, ADeadlineFallsOnTheRankThatNeverCame) {
  contribute(1, "a");
  contribute(3, "c");
  end(1, v1::Failure::DEADLINE);
  round().on_time(5);
  EXPECT_EQ(failure_of(1), v1::Failure::PEER_FAILED);
  EXPECT_EQ(failure_of(2), v1::Failure::DEADLINE);
  EXPECT_EQ(failure_of(3), v1::Failure::PEER_FAILED);
}

TEST_F(RoundTest, ALostNodeFailsItsTasks) {
  round().on_node_lost("n1", 1);
  EXPECT_EQ(failure_of(1), v1::Failure::AGENT_LOST);
  EXPECT_EQ(failure_of(4), v1::Failure::AGENT_LOST);
  EXPECT_EQ(round().ended(), 2U);
}

TEST_F(RoundTest, ANodeCannotAnswerForAnother) {
  end(1, std::nullopt, "n2");
  EXPECT_EQ(round().ended(), 0U);
}

}  // namespace
}  // namespace muster
