#include <gmock/gmock.h>

#include "coordinator/checks/gpu/health_history.h"
#include "coordinator/checks/gpu/targets.h"
#include "muster/v1/host_memory.pb.h"
#include "tests/support/fake_fleet.h"
#include "tests/support/records.h"

namespace muster {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using ChangeReading = std::function<void(const v1::Task&, int gpu, v1::GpuReading&)>;

void set_nvlinks(v1::GpuCounters& counters, unsigned links) {
  counters.clear_nvlinks_up();
  for (unsigned link = 0; link < links; ++link) counters.add_nvlinks_up(link);
}

void answer_readings(FakeFleet& fleet, const ChangeReading& change) {
  fleet.answer<v1::ReadGpuHealthTask>([change](const v1::ReadGpuHealthTask& spec, const v1::Task& task) {
    v1::GpuHealthResult result;
    for (int gpu = 0; gpu < spec.uuids_size(); ++gpu) {
      auto& reading = *result.add_gpus();
      reading.set_uuid(spec.uuids(gpu));
      reading.mutable_before()->set_ecc_enabled(true);
      set_nvlinks(*reading.mutable_before(), 18);
      auto& activity = *reading.mutable_activity();
      activity.set_samples(20);
      activity.set_loaded_samples(16);
      activity.set_temperature_c(60);
      activity.set_pcie_generation(5);
      activity.set_pcie_width(16);
      change(task, gpu, reading);
    }
    return succeeded(result);
  });
}

std::vector<std::string> health_of(std::vector<v1::Node> nodes, const ChangeReading& change) {
  FakeFleet fleet(std::move(nodes));
  answer_readings(fleet, change);
  return finding_lines(fleet.check({"gpu.health"}));
}

v1::Node in_slots(v1::Node node, unsigned width) {
  for (auto& device : *node.mutable_fingerprint()->mutable_pci_gpus()) {
    device.set_slot_generation(5);
    device.set_slot_width(width);
  }
  return node;
}

TEST(GpuHealth, ALinkIsHeldAgainstItsSlot) {
  const auto narrow = [](const auto&, int gpu, auto& reading) {
    reading.mutable_activity()->set_pcie_width(gpu == 0 ? 8 : 16);
  };
  EXPECT_THAT(health_of({in_slots(fake_node(0, 1), 16)}, narrow), ElementsAre("FAIL gpu.pcie_degraded n0 DRAIN"));
  EXPECT_THAT(health_of({in_slots(fake_node(0, 2), 8)}, narrow), IsEmpty());
  EXPECT_THAT(health_of({fake_node(0, 1)}, narrow), IsEmpty());
  v1::Node desktop = in_slots(fake_node(0, 1), 16);
  desktop.mutable_fingerprint()->mutable_gpus(0)->set_drives_display(true);
  EXPECT_THAT(health_of({desktop}, narrow), ElementsAre("WARN gpu.pcie_degraded n0 NONE"));
}

TEST(GpuHealth, APassingSlowdownIsNoFault) {
  const auto slowed = [](unsigned samples) {
    return [samples](const auto&, int, auto& reading) {
      reading.mutable_activity()->set_hardware_slowdown_samples(samples);
    };
  };
  EXPECT_THAT(health_of({fake_node(0, 1)}, slowed(3)), IsEmpty());
  EXPECT_THAT(health_of({fake_node(0, 1)}, slowed(12)), ElementsAre("FAIL gpu.hardware_slowdown n0 DRAIN"));

  FakeFleet fleet({fake_node(0, 1)});
  fleet.answer<v1::ReadKernelLogTask>([](const auto&, const auto&) { return succeeded(v1::KernelLog()); });
  answer_readings(fleet, [](const v1::Task& task, int, v1::GpuReading& reading) {
    if (task.check() != "gpu.xid") return;
    reading.mutable_activity()->set_samples(3);
    reading.mutable_activity()->set_loaded_samples(0);
    reading.mutable_activity()->set_hardware_slowdown_samples(3);
  });
  EXPECT_THAT(finding_lines(fleet.check({"gpu.health", "gpu.xid"})), IsEmpty()) << "as the clocks fall after the load";
}

TEST(GpuHealth, AStreamOfCorrectedErrorsWarns) {
  const auto rising = [](unsigned errors) {
    return [errors](const auto&, int, auto& reading) {
      reading.mutable_before()->set_ecc_corrected(7000);
      (*reading.mutable_after() = reading.before()).set_ecc_corrected(7000 + errors);
    };
  };
  EXPECT_THAT(health_of({fake_node(0, 1)}, rising(2)), IsEmpty());
  EXPECT_THAT(health_of({fake_node(0, 1)}, rising(500)), ElementsAre("WARN gpu.ecc_corrected n0 FIX"));
}

TEST(GpuHealth, ANodeWhoseGpusAllLackLinksStandsOut) {
  const auto lines = health_of(fake_nodes(3, 2), [](const v1::Task& task, int, auto& reading) {
    if (task.node() == "n1") set_nvlinks(*reading.mutable_before(), 14);
  });
  EXPECT_THAT(lines, ElementsAre("WARN gpu.nvlink_down n1 NONE", "WARN gpu.nvlink_down n1 NONE"));
}

TEST(GpuHealth, ACardWithNoBridgeIsHealthy) {
  v1::Node node = fake_node(0, 3);
  for (auto& gpu : *node.mutable_fingerprint()->mutable_gpus()) gpu.set_model("NVIDIA A100 80GB PCIe");
  EXPECT_THAT(health_of({node}, [](const auto&, int gpu,
                                   auto& reading) { set_nvlinks(*reading.mutable_before(), gpu < 2 ? 12 : 0); }),
              IsEmpty());
}

TEST(GpuHealth, AGpuOfABoardThatHasLostAllItsLinksFails) {
  for (const char* model : {"NVIDIA H200", "NVIDIA H800", "NVIDIA H20", "NVIDIA B200"}) {
    v1::Node node = fake_node(0, 4);
    for (auto& gpu : *node.mutable_fingerprint()->mutable_gpus()) gpu.set_model(model);
    EXPECT_THAT(health_of({node}, [](const auto&, int gpu,
                                     auto& reading) { set_nvlinks(*reading.mutable_before(), gpu < 3 ? 12 : 0); }),
                ElementsAre("FAIL gpu.nvlink_down n0 DRAIN"))
        << model;
  }
}

TEST(GpuHealth, AGpuInMigModeCostsItsNeighboursLinksUnlessASwitchIsBetween) {
  v1::Node node = fake_node(0, 4);
  node.mutable_fingerprint()->mutable_gpus(0)->set_mig_enabled(true);
  const auto wired = [](bool to_switch) {
    return [to_switch](const auto&, int gpu, auto& reading) {
      set_nvlinks(*reading.mutable_before(), gpu < 2 ? 12 * gpu : 18);
      reading.mutable_settings()->set_nvlinks_to_switch(to_switch);
    };
  };
  EXPECT_THAT(health_of({node}, wired(false)), testing::Not(Contains(testing::HasSubstr("nvlink_down"))));
  EXPECT_THAT(health_of({node}, wired(true)), Contains("FAIL gpu.nvlink_down n0 DRAIN"));
}

Tasks load_one_gpu(const RunView& run, unsigned round) {
  if (round > 0) return {};
  return {make_gpu_task(gpu_targets(run).at(0), v1::ListGpusTask(), std::chrono::seconds(1))};
}

const CheckRegistration kLateLoad({.id = "test.late_load",
                                   .stage = Stage::kNccl,
                                   .next = load_one_gpu,
                                   .assess = [](const RunView& run, Assessment& out) {
                                     out.add(names_of(run.nodes())).examined();
                                   }});

TEST(GpuHealth, ErrorsOfALaterStageAreSeenByTheLastReading) {
  FakeFleet fleet({fake_node(0, 2)});
  answer_readings(fleet, [](const v1::Task& task, int gpu, auto& reading) {
    reading.mutable_before()->set_nvlink_recoveries(task.check() == kGpuXidCheck && gpu == 1 ? 1 : 0);
  });
  EXPECT_THAT(finding_lines(fleet.check({"gpu.health", "gpu.xid", "test.late_load"})),
              Contains("FAIL gpu.nvlink_errors n0 DRAIN"));
}

TEST(GpuHealth, TellsStrangersFromItsOwnWorkers) {
  const auto finds_stranger = [](const std::vector<std::string>& names) {
    FakeFleet fleet({fake_node(0, 1)});
    answer_readings(fleet, [&](const v1::Task& task, int, auto& reading) {
      EXPECT_TRUE(task.watch());
      for (const auto& name : names) reading.mutable_activity()->add_processes()->set_name(name);
    });
    return testing::Value(finding_lines(fleet.check({"gpu.health", "gpu.gemm"})),
                          Contains("WARN gpu.foreign_process n0 RETEST"));
  };
  EXPECT_FALSE(finds_stranger({"muster-worker-g"}));
  EXPECT_FALSE(finds_stranger({""}));
  EXPECT_TRUE(finds_stranger({"muster-worker-g", "python"}));
  EXPECT_TRUE(finds_stranger({"", "", ""}));
}

TEST(GpuHealth, AReadingThatStalledOnceIsNotSilent) {
  FakeFleet fleet({fake_node(0, 1)});
  fleet.answer<v1::ReadGpuHealthTask>([](const v1::ReadGpuHealthTask& spec, const auto&) {
    v1::GpuHealthResult result;
    result.add_gpus()->set_uuid(spec.uuids(0));
    auto outcome = succeeded(result);
    outcome.set_stalls(1);
    return outcome;
  });
  EXPECT_THAT(finding_lines(fleet.check({"gpu.health"})), ElementsAre("WARN gpu.driver_stalled n0 RETEST"));
}

TEST(HostLeak, GpuMemoryThatKeepsGrowingShows) {
  FakeFleet fleet({fake_node(0, 2)});
  fleet.inputs().set_level(v1::SOAK);
  fleet.inputs().set_soak_s(120);
  fleet.answer<v1::HostMemoryTask>([](const auto&, const auto&) { return succeeded(v1::HostMemoryResult(), 10); });
  answer_readings(fleet, [](const v1::Task& task, int gpu, auto& reading) {
    reading.mutable_activity()->set_memory_used_mib(70000 + (gpu == 1 ? 40 * task.soak_window() : 0));
  });
  const auto record = fleet.check({"gpu.health", "host.memory", "host.leak"});
  EXPECT_EQ(finding_with_id(record, "host.gpu_memory_growing").component(), "GPU 1");
  EXPECT_EQ(status_of(record, "host.leak"), v1::WARN);
}

}  // namespace
}  // namespace muster
