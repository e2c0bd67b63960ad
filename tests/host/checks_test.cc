#include <gmock/gmock.h>

#include "muster/v1/host_memory.pb.h"
#include "tests/support/fake_fleet.h"
#include "tests/support/records.h"

namespace muster {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using ChangeOutcome = std::function<void(const v1::Task&, v1::NumaBandwidth&, double& resident_mib)>;

// The change applies to n1.
std::vector<std::string> host_findings(std::vector<v1::Node> nodes, const ChangeOutcome& change,
                                       v1::Level level = v1::QUICK) {
  FakeFleet fleet(std::move(nodes));
  fleet.inputs().set_level(level);
  fleet.inputs().set_soak_s(120);
  fleet.answer<v1::HostMemoryTask>([&](const v1::HostMemoryTask& spec, const v1::Task& task) {
    v1::HostMemoryResult result;
    auto& numa = *result.add_numa();
    numa.set_all_cpus(true);
    numa.set_placed(true);
    numa.set_cpu_share(0.99);
    numa.set_gigabytes_per_second(200);
    double resident_mib = 300;
    if (task.node() == "n1") change(task, numa, resident_mib);
    auto outcome = succeeded(result, spec.milliseconds() / 1000.0);
    outcome.set_worker_resident_mib(resident_mib);
    return outcome;
  });
  return finding_lines(fleet.check({"host.memory", "host.leak"}));
}

ChangeOutcome reading(double rate) {
  return [rate](const auto&, auto& numa, double&) { numa.set_gigabytes_per_second(rate); };
}

TEST(HostMemory, ASlowNodeFailsOnlyAfterARetest) {
  EXPECT_THAT(host_findings(fake_nodes(4), reading(140)), ElementsAre("FAIL host.memory_slow n1 DRAIN"));
  const auto once = [](const v1::Task& task, auto& numa, double&) {
    numa.set_gigabytes_per_second(task.round() == 0 ? 90 : 198);
  };
  EXPECT_THAT(host_findings(fake_nodes(4), once), IsEmpty());
}

TEST(HostMemory, ABusyOrDifferentMachineIsNotBlamed) {
  const auto busy = [](const auto&, auto& numa, double&) {
    numa.set_gigabytes_per_second(90);
    numa.set_cpu_share(0.5);
  };
  EXPECT_THAT(host_findings(fake_nodes(4), busy), IsEmpty());
  auto nodes = fake_nodes(4);
  nodes[1].mutable_fingerprint()->mutable_cpu()->set_model("An older CPU");
  EXPECT_THAT(host_findings(nodes, reading(90)), IsEmpty());
}

TEST(HostMemory, AVirtualMachineNeedsALargeShortfallToWarn) {
  auto nodes = fake_nodes(4);
  for (auto& node : nodes) node.mutable_fingerprint()->mutable_os()->set_virtual_machine(true);
  EXPECT_THAT(host_findings(nodes, reading(170)), IsEmpty());
  EXPECT_THAT(host_findings(nodes, reading(100)), ElementsAre("WARN host.memory_slow n1 NONE"));
}

TEST(HostMemory, OneWrongWordFails) {
  const auto wrong = [](const auto&, auto& numa, double&) { numa.mutable_wrong()->set_count(1); };
  EXPECT_THAT(host_findings(fake_nodes(2), wrong), ElementsAre("FAIL host.memory_corrupt n1 DRAIN"));
}

TEST(HostMemory, FadingShowsInASoak) {
  const auto fading = [](const v1::Task& task, auto& numa, double&) {
    numa.set_gigabytes_per_second(200 - 8 * task.soak_window());
  };
  EXPECT_THAT(host_findings(fake_nodes(2), fading, v1::SOAK), ElementsAre("WARN host.memory_fading n1 FIX"));
}

TEST(HostLeak, OnlyGrowthThatGoesOnShows) {
  const auto growing_by = [](double (*extra_mib)(unsigned window)) {
    const auto change = [&](const v1::Task& task, auto&, double& mib) { mib += extra_mib(task.soak_window()); };
    return host_findings(fake_nodes(2), change, v1::SOAK);
  };
  EXPECT_THAT(growing_by([](unsigned window) { return 20.0 * window; }),
              ElementsAre("WARN host.memory_growing n1 FIX"));
  EXPECT_THAT(growing_by([](unsigned window) { return 500.0 * std::min(window, 3U); }), IsEmpty());
  EXPECT_THAT(growing_by([](unsigned window) { return window > 7 ? 500.0 : 0.0; }), IsEmpty());
  EXPECT_THAT(growing_by([](unsigned window) { return 0.5 * window; }), IsEmpty());
}

}  // namespace
}  // namespace muster
