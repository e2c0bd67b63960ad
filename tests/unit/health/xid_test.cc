#include <fmt/core.h>
#include <gmock/gmock.h>

#include <set>

#include "common/kernel_log.h"
#include "coordinator/checks/gpu/xid_meaning.h"
#include "muster/v1/gpu_health.pb.h"
#include "tests/support/fake_fleet.h"
#include "tests/support/records.h"

namespace muster {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr double kUptimeS = 1e7;

std::string xid_line(unsigned gpu, const std::string& report, double age_s) {
  return fmt::format("4,1,{:.0f},-;NVRM: Xid (PCI:0000:{:x}:00): {}\n", (kUptimeS - age_s) * 1e6, 0x10 + gpu, report);
}

class GpuXid : public testing::Test {
 protected:
  v1::Record judged(const std::string& log, const std::vector<std::string>& checks = {"gpu.xid"}) {
    fleet_.answer<v1::ReadKernelLogTask>(
        [&](const auto&, const auto&) { return succeeded(parse_kernel_log(log, kUptimeS), 2); });
    return fleet_.check(checks);
  }
  std::vector<std::string> lines(const std::string& log) { return finding_lines(judged(log)); }

  FakeFleet fleet_{{fake_node(0, 8)}};
};

TEST_F(GpuXid, ApplicationsErrorsPass) {
  for (const char* code : {"13", "31", "43", "45", "68", "94"}) {
    EXPECT_EQ(status_of(judged(xid_line(2, code, 1)), "gpu.xid"), v1::PASS) << code;
  }
}

TEST_F(GpuXid, TheFatalCodesOfNewerDriversFail) {
  for (const char* code : {"173", "175"}) {
    EXPECT_THAT(lines(xid_line(2, code, 60)), ElementsAre("FAIL gpu.xid_event n0 DRAIN")) << code;
  }
}

TEST_F(GpuXid, ASeriousOneNamesTheGpuAndFadesWithAge) {
  const auto record = judged(xid_line(3, "48, DBE", 60) + xid_line(3, "63, row marked", 59));
  EXPECT_THAT(finding_lines(record), ElementsAre("FAIL gpu.xid_event n0 DRAIN"));
  EXPECT_EQ(record.findings(0).component(), "GPU 3");
  EXPECT_THAT(record.findings(0).summary(), testing::StartsWith("Xid 48"));
  EXPECT_THAT(lines(xid_line(3, "48", 5 * 3600)), ElementsAre("WARN gpu.xid_event n0 NONE"));
  EXPECT_THAT(lines(xid_line(3, "48", 30 * 3600)), IsEmpty());
}

TEST_F(GpuXid, AGpuThatWasResetIsNotDrainedAgain) {
  fleet_.answer<v1::ReadGpuHealthTask>([](const v1::ReadGpuHealthTask& spec, const auto&) {
    v1::GpuHealthResult result;
    for (const auto& uuid : spec.uuids()) {
      auto& reading = *result.add_gpus();
      reading.set_uuid(uuid);
      reading.mutable_before()->set_recovery_action(0);
    }
    return succeeded(result);
  });
  EXPECT_THAT(drained_nodes(judged(xid_line(3, "119", 600), {"gpu.health", "gpu.xid"})), IsEmpty());
  EXPECT_THAT(drained_nodes(judged(xid_line(3, "119", 1), {"gpu.health", "gpu.xid"})), ElementsAre("n0"));
}

TEST_F(GpuXid, AnotherJobsGpuOnlyWarns) {
  fleet_.inputs().add_devices("0");
  EXPECT_THAT(lines(xid_line(3, "79", 60)), ElementsAre("WARN gpu.xid_event n0 NONE"));
}

TEST_F(GpuXid, OneFaultIsNotRepeatedForEveryGpu) {
  std::string log = xid_line(5, "79, fallen", 60);
  for (unsigned gpu = 0; gpu < 8; ++gpu)
    log += xid_line(gpu, "154, changed from 0x0 (None) to 0x2 (Node Reboot Required)", 59);
  const auto record = judged(log);
  ASSERT_EQ(record.findings_size(), 1);
  EXPECT_EQ(record.findings(0).component(), "GPU 5");
}

TEST_F(GpuXid, TheLineSaysWhetherALinkErrorIsFatal) {
  EXPECT_EQ(status_of(judged(xid_line(1, "149, NETIR Fatal XC0", 60)), "gpu.xid"), v1::FAIL);
  EXPECT_EQ(status_of(judged(xid_line(1, "149, NETIR Nonfatal XC0", 60)), "gpu.xid"), v1::WARN);
  EXPECT_EQ(status_of(judged(xid_line(1, "999, new", 60)), "gpu.xid"), v1::WARN);
}

TEST_F(GpuXid, ASwitchThatHasStoppedFailsThoughNoLineSaysFatal) {
  const auto status_after = [&](const std::string& report) {
    const auto line =
        fmt::format("4,1,{:.0f},-;nvidia-nvswitch1: SXid (PCI:0000:c4:00.0): {}\n", kUptimeS * 1e6, report);
    return status_of(judged(line), "gpu.xid");
  };
  for (const char* report : {"10006, 121C", "10007, IO", "26006, SOE HALTED", "10004, too hot. Shutting Down"}) {
    EXPECT_EQ(status_after(report), v1::FAIL) << report;
  }
  EXPECT_EQ(status_after("10004, 102C"), v1::WARN);
  EXPECT_EQ(status_after("10005, 80C"), v1::PASS);
}

TEST_F(GpuXid, AnUnreadableLogIsSkipped) {
  v1::KernelLog log;
  log.set_error("Operation not permitted");
  fleet_.answer<v1::ReadKernelLogTask>([&](const auto&, const auto&) { return succeeded(log); });
  EXPECT_EQ(status_of(fleet_.check({"gpu.xid"}), "gpu.xid"), v1::SKIPPED);
}

TEST(XidTable, EveryCodeHasOneKindAndASource) {
  for (const auto* rows : {&xid_table().xids(), &xid_table().sxids()}) {
    std::set<unsigned> seen;
    for (const auto& row : *rows) {
      EXPECT_THAT(row.kind(), testing::AnyOf("application", "notice", "suspect", "serious"));
      EXPECT_FALSE(row.meaning().empty() || row.source().empty());
      for (const unsigned code : row.codes()) EXPECT_TRUE(seen.insert(code).second) << code;
    }
  }
}

}  // namespace
}  // namespace muster
