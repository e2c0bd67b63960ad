// A real agent, driven by a coordinator that knows more than it does, as one of a later release would.
#include <gmock/gmock.h>
#include <google/protobuf/unknown_field_set.h>

#include "agent/agent.h"
#include "common/install.h"
#include "common/scratch_directory.h"
#include "coordinator/run/agent_fleet.h"
#include "coordinator/store/record_file.h"

namespace muster {
namespace {

void add_later_field(google::protobuf::Message& message) {
  constexpr int kUnusedNumber = 4321;
  message.GetReflection()->MutableUnknownFields(&message)->AddVarint(kUnusedNumber, 7);
}

v1::Record run_on_real_agent(const Tasks& tasks) {
  const ScratchDirectory sockets;
  const std::string endpoint = "unix:" + (sockets.path() / "agent").string();
  const Agent agent({.listen = endpoint, .name = "n0"});
  v1::Record record;
  record.mutable_inputs()->set_timeout_s(120);
  AgentFleet fleet({.agents = {{.label = "n0", .endpoint = endpoint}}}, record, {});
  Engine(fleet, record).run_step("later", tasks);
  return record;
}

TEST(OtherRelease, AnUnknownTaskIsRefusedWithTheReasonAndTheRunGoesOn) {
  const v1::Task known = make_task("n0", v1::ReadSystemTask(), std::chrono::minutes(1));
  v1::Task unknown = known;
  unknown.mutable_spec()->set_type_url("type.googleapis.com/muster.v1.LaterTask");
  const auto record = run_on_real_agent({unknown, known});
  EXPECT_TRUE(record.evidence().trials(1).outcome().has_result());

  Assessment out;
  out.add({"n0"}).task_failed(record.evidence().trials(0));
  const Finding& finding = out.drafts().at(0).findings().at(0);
  EXPECT_EQ(finding.severity, v1::ERROR);
  EXPECT_THAT(finding.evidence, testing::HasSubstr("release " + std::string(muster_version())));
  EXPECT_THAT(finding.evidence, testing::HasSubstr("LaterTask"));
  EXPECT_THAT(finding.fix, testing::HasSubstr("same release"));
}

TEST(OtherRelease, UnknownFieldsAreIgnoredBothWays) {
  v1::ReadSystemTask spec;
  add_later_field(spec);
  v1::Task task = make_task("n0", spec, std::chrono::minutes(1));
  add_later_field(task);
  auto record = run_on_real_agent({task});
  auto& outcome = *record.mutable_evidence()->mutable_trials(0)->mutable_outcome();
  v1::Fingerprint facts;
  ASSERT_TRUE(outcome.result().UnpackTo(&facts));

  add_later_field(facts);
  outcome.mutable_result()->PackFrom(facts);
  add_later_field(outcome);
  EXPECT_THAT(to_json(record), testing::HasSubstr(facts.os().boot_id()));
}

}  // namespace
}  // namespace muster
