#include <gmock/gmock.h>

#include "muster/v1/host_cpu.pb.h"
#include "tests/support/fake_fleet.h"
#include "tests/support/records.h"

namespace muster {
namespace {

// n1 reads these paces in turn, where its peers read 200.
v1::Record check_paces(const std::vector<double>& of_n1) {
  FakeFleet fleet(fake_nodes(4));
  fleet.answer<v1::HostCpuTask>([&](const v1::HostCpuTask& /*spec*/, const v1::Task& task) {
    v1::HostCpuResult result;
    result.set_cpu_share(1);
    result.set_mega_steps_per_second(task.node() == "n1" ? of_n1.at(task.round()) : 200);
    return succeeded(result);
  });
  return fleet.check({"host.cpu"});
}

TEST(HostCpu, AClockThatIsHeldDownWarnsAndOneSlowReadingDoesNot) {
  const auto held_down = check_paces({60, 60});
  EXPECT_THAT(finding_lines(held_down), testing::ElementsAre("WARN host.cpu_slow n1 FIX"));
  EXPECT_THAT(held_down.findings(0).fix(), testing::HasSubstr("governor"));
  EXPECT_THAT(finding_lines(check_paces({60, 199})), testing::IsEmpty());
}

}  // namespace
}  // namespace muster
