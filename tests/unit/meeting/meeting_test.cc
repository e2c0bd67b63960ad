#include <gmock/gmock.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <deque>
#include <future>
#include <random>
#include <set>

#include "common/scratch_directory.h"
#include "common/text.h"
#include "coordinator/meeting/leading.h"
#include "coordinator/meeting/line.h"
#include "coordinator/meeting/meeting_plan.h"
#include "coordinator/meeting/roll.h"
#include "coordinator/meeting/secret.h"

namespace muster {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::optional<MeetingPlan> plan_for(const std::string& flags, const std::string& own_name = "n1") {
  const auto words = split("python -m paddle.distributed.launch " + flags + " train.py");
  return plan_of_launch(parse_launch_line(make_launch(words, {}, "/job")), own_name);
}

TEST(MeetingPlan, ALineForOneNodeHasNoPeers) {
  for (const char* flags : {"", "--gpus 0,1", "--ips 10.0.0.1", "--master 127.0.0.1:80", "--master n0:80 --nnodes 1"})
    EXPECT_FALSE(plan_for(flags)) << flags;
  EXPECT_EQ(plan_for("--master n0:80")->most, 0U);
}

TEST(MeetingPlan, NodesThatDisagreeOnTheCountStillMeet) {
  EXPECT_EQ(plan_for("--master n0:80 --nnodes 2")->id, plan_for("--master 10.0.0.1:80 --nnodes 3")->id);
  EXPECT_NE(plan_for("--master n0:80 --nnodes 2")->id, plan_for("--master n0:80 --nnodes 2 --job_id b")->id);
}

TEST(MeetingPlan, OnlyEtcdStartsAnElasticJobShortOfNodes) {
  EXPECT_EQ(plan_for("--master etcd://e:2379 --nnodes 2:4")->least, 2U);
  EXPECT_EQ(plan_for("--master n0:80 --nnodes 2:4")->least, 4U);
}

TEST(MeetingPlan, APaddleJobsPodsAreKnownByName) {
  EXPECT_THAT(plan_for("--master m:80 --nnodes 2 --job_id ocr", "ocr-worker-1")->roster,
              ElementsAre("ocr-worker-0", "ocr-worker-1"));
}

TEST(MeetingPlan, ABatchScriptOrAnInteractiveShellIsNoStep) {
  Environment variables{{"SLURM_NODEID", "0"}, {"SLURM_NTASKS", "4"}, {"SLURM_JOB_NODELIST", "n[0-3]"}};
  EXPECT_FALSE(plan_under_scheduler(variables));
  variables.insert({{"SLURM_STEP_NUM_TASKS", "4"}, {"SLURM_STEP_NODELIST", "n[0-3]"}});
  EXPECT_EQ(plan_under_scheduler(variables)->leads, true);
  variables["SLURM_PTY_PORT"] = "40001";
  EXPECT_FALSE(plan_under_scheduler(variables));
}

TEST(Roll, NamesExactlyThoseThatAreMissing) {
  std::mt19937 random(6);
  const auto resolve = [](const std::string& host) { return std::vector{"10.0.0." + host.substr(3)}; };
  for (int trial = 0; trial < 200; ++trial) {
    const unsigned size = 2 + random() % 12;
    std::vector<std::string> roster;
    std::vector<std::string> absent;
    std::deque<v1::Join> present;
    Joins joins;
    for (unsigned index = 0; index < size; ++index) {
      const std::string number = std::to_string(index);
      roster.push_back("gpu" + number);
      if (index > 0 && random() % 3 == 0) {
        absent.push_back(roster.back());
        continue;
      }
      auto& join = present.emplace_back();
      join.set_brings_agent(true);
      join.set_least(size);
      join.set_most(size);
      const bool by_address = random() % 2 == 0;
      join.set_name(by_address ? "container" : "GPU" + number + ".cluster.example");
      if (by_address) join.add_addresses("10.0.0." + number);
      joins.push_back(&join);
    }
    EXPECT_EQ(missing_members(joins, roster, resolve), absent);
    EXPECT_EQ(quorum_of(joins), absent.empty() ? Quorum::kFull : Quorum::kShort);
  }
}

TEST(Roll, EqualNamesAreToldApart) {
  EXPECT_THAT(unique_names({"a", "a", "a-2", "a"}), ElementsAre("a", "a-3", "a-2", "a-4"));
}

TEST(Secret, NodesThatRaceGetTheSame) {
  const ScratchDirectory home;
  std::vector<std::future<std::string>> nodes(16);
  for (auto& node : nodes) node = std::async(std::launch::async, secret_in, home.path() / ".muster");
  std::set<std::string> secrets;
  for (auto& node : nodes) secrets.insert(node.get());
  EXPECT_THAT(secrets, ElementsAre(testing::SizeIs(64)));
  EXPECT_NE(secret_in(home.path() / "other"), *secrets.begin());
}

std::pair<Wire, Wire> joined_wires() {
  std::signal(SIGPIPE, SIG_IGN);  // as the program's main does
  std::array<int, 2> ends{};
  EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), 0);
  return {Wire(UniqueFd(ends[0])), Wire(UniqueFd(ends[1]))};
}

std::pair<Wire::Handshake, Wire::Handshake> shake(std::pair<Wire, Wire>& wires, const std::string& members_key) {
  auto leader = std::async(std::launch::async, [&] {
    return wires.first.secure(Wire::Side::kLeader, std::string(32, 'k'), Patience::of(30));
  });
  const auto member = wires.second.secure(Wire::Side::kMember, members_key, Patience::of(30));
  return {leader.get(), member};
}

TEST(Wire, BothSidesLearnOfAWrongKey) {
  auto wires = joined_wires();
  EXPECT_EQ(shake(wires, std::string(32, 'x')), std::pair(Wire::Handshake::kWrongKey, Wire::Handshake::kWrongKey));
}

TEST(Line, CarriesMessagesOfAnySizeInOrder) {
  auto wires = joined_wires();
  ASSERT_EQ(shake(wires, std::string(32, 'k')), std::pair(Wire::Handshake::kDone, Wire::Handshake::kDone));
  Line leader(std::move(wires.first));
  Line member(std::move(wires.second));
  std::mt19937 random(7);
  std::vector<std::string> sent;
  for (char letter = 'a'; letter <= 'z'; ++letter) {
    v1::LineMessage message;
    message.set_waiting(sent.emplace_back(random() % (size_t{1} << (letter - 'a') % 23), letter));
    leader.send(message);
  }
  for (const auto& text : sent) EXPECT_TRUE(member.receive(Patience::of(60)).value().waiting() == text);
}

TEST(Line, EndsWhenThePeerIsSilentOrSendsNonsense) {
  for (const auto& [bytes, cause] : {std::pair("", "silent"), std::pair("GET / HTTP/1.1\r\n", "no message")}) {
    auto [ours, theirs] = joined_wires();
    theirs.write_all(bytes, Patience::of(30));
    Line line(std::move(ours), std::chrono::milliseconds(400));
    EXPECT_FALSE(line.receive(Patience::of(60)));
    EXPECT_THAT(line.end(), HasSubstr(cause));
  }
}

TEST(Seating, ALargeJobKeepsEqualLinesOnce) {
  const auto join_of = [](unsigned index) {
    v1::Join join;
    join.set_name("n" + std::to_string(index));
    join.set_brings_agent(true);
    *join.mutable_launch() = make_launch({"fleetrun", index == 7 ? "odd.py" : "train.py"}, {}, "");
    return join;
  };
  Gathering gathering;
  for (unsigned index = 1; index < 100; ++index) gathering.members.push_back({.join = join_of(index)});
  v1::Inputs inputs;
  seat_members(join_of(0), gathering, inputs);
  EXPECT_EQ(inputs.launches_size(), 2);
  EXPECT_EQ(launch_of(inputs, "n7")->words(1), "odd.py");
  EXPECT_EQ(launch_of(inputs, "n8")->words(1), "train.py");
}

}  // namespace
}  // namespace muster
