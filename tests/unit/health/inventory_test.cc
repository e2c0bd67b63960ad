#include <gmock/gmock.h>

#include "coordinator/checks/gpu/targets.h"
#include "tests/support/fake_fleet.h"
#include "tests/support/records.h"

namespace muster {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

v1::Record inventory_of(std::vector<v1::Node> nodes, const std::function<void(v1::Inputs&)>& change = {}) {
  FakeFleet fleet(std::move(nodes));
  if (change) change(fleet.inputs());
  return fleet.check({"gpu.inventory"});
}

// Its GPUs are on the bus, bound to `driver`, and NVML lists the first `listed`.
v1::Node node_listing(int listed, const std::string& driver = "nvidia") {
  v1::Node node = fake_node(0, 8);
  auto& facts = *node.mutable_fingerprint();
  facts.mutable_gpus()->DeleteSubrange(listed, 8 - listed);
  for (int index = listed; index < 8; ++index) facts.mutable_pci_gpus(index)->set_kernel_driver(driver);
  return node;
}

v1::Node container_given(int gpus) {
  v1::Node node = node_listing(gpus);
  auto& facts = *node.mutable_fingerprint();
  facts.mutable_os()->set_container("docker");
  for (int index = gpus; index < 8; ++index)
    facts.mutable_driver()->add_withheld_gpus(facts.pci_gpus(index).pci_address());
  return node;
}

v1::Node with_variable(v1::Node node, const std::string& name, const std::string& value) {
  auto& variable = *node.mutable_fingerprint()->add_variables();
  variable.set_name(name);
  variable.set_value(value);
  return node;
}

std::vector<unsigned> targets_on(v1::Node node, const std::vector<std::string>& devices = {}) {
  const auto record =
      inventory_of({std::move(node)}, [&](auto& in) { in.mutable_devices()->Add(devices.begin(), devices.end()); });
  std::vector<unsigned> indices;
  for (const auto& target : gpu_targets(RunView(record))) indices.push_back(target.gpu->index());
  return indices;
}

TEST(GpuTargets, FollowTheOptionThenTheVariables) {
  const auto visible = [](const std::string& value) {
    return with_variable(fake_node(0, 8), "CUDA_VISIBLE_DEVICES", value);
  };
  EXPECT_THAT(targets_on(visible("5, 2")), ElementsAre(2, 5));
  EXPECT_THAT(targets_on(visible("0,2,-1,1")), ElementsAre(0, 2));
  EXPECT_THAT(targets_on(visible("")), IsEmpty());
  EXPECT_THAT(targets_on(visible("0"), {"7", "GPU-00000003"}), ElementsAre(3, 7));
  EXPECT_THAT(targets_on(with_variable(fake_node(0, 8), "SLURM_JOB_GPUS", "4,5")), ElementsAre(4, 5));
  EXPECT_THAT(targets_on(with_variable(container_given(2), "SLURM_JOB_GPUS", "1,2")), ElementsAre(0, 1));
}

TEST(GpuTargets, CudaNumbersTheNewerModelFirst) {
  v1::Node node = with_variable(fake_node(0, 2), "CUDA_VISIBLE_DEVICES", "0");
  node.mutable_fingerprint()->mutable_gpus(0)->set_compute_major(6);
  EXPECT_THAT(targets_on(node), ElementsAre(1));
  EXPECT_THAT(targets_on(with_variable(node, "CUDA_DEVICE_ORDER", "PCI_BUS_ID")), ElementsAre(0));
}

TEST(GpuTargets, ADesktopIsNotBusyAndAJobIs) {
  v1::Node node = fake_node(0, 4);
  auto& gpus = *node.mutable_fingerprint()->mutable_gpus();
  gpus[0].set_drives_display(true);
  gpus[0].add_compute_processes()->set_graphics(true);
  gpus[1].add_compute_processes()->set_name("python");
  gpus[2].add_compute_processes()->set_name("nvidia-cuda-mps");
  gpus[3].set_utilization_percent(97);
  gpus[3].set_memory_unowned_mib(40000);
  EXPECT_THAT(targets_on(node), ElementsAre(0, 2));
}

TEST(GpuInventory, HealthyLookAlikesPass) {
  v1::Node wsl = fake_node(0, 1);
  wsl.mutable_fingerprint()->clear_pci_gpus();
  wsl.mutable_fingerprint()->mutable_os()->set_wsl(true);
  v1::Node console_card = node_listing(7, "nouveau");
  console_card.mutable_fingerprint()->mutable_pci_gpus(7)->set_device_id("0x128b");
  for (const auto& node : {wsl, console_card, container_given(2), node_listing(4, "vfio-pci")}) {
    EXPECT_EQ(status_of(inventory_of({node}), "gpu.inventory"), v1::PASS) << node.DebugString();
  }
}

TEST(GpuInventory, NodesWithNoGpuForTheJobAreSkipped) {
  const auto hidden = with_variable(fake_node(0, 8), "CUDA_VISIBLE_DEVICES", "");
  const auto leftover = with_variable(fake_node(0), "CUDA_VISIBLE_DEVICES", "0");
  for (const auto& node : {fake_node(0), container_given(0), node_listing(0, "vfio-pci"), hidden, leftover}) {
    const auto record = FakeFleet({node}).check({"gpu"});
    for (const auto& result : record.results()) {
      if (!result.check().starts_with("gpu.")) continue;
      EXPECT_EQ(result.status(), v1::SKIPPED) << result.DebugString() << node.DebugString();
    }
  }
}

TEST(GpuInventory, AnAgentThatShouldSeeAllGpusDoesNotPassWithSomeHidden) {
  const auto for_whole_node = [](v1::Node node) {
    return inventory_of({with_variable(std::move(node), "MUSTER_SEES_ALL_GPUS", "1")});
  };
  for (const int given : {0, 7}) {
    const auto record = for_whole_node(container_given(given));
    EXPECT_THAT(finding_lines(record), ElementsAre("ERROR gpu.hidden n0 FIX"));
    EXPECT_EQ(record.verdict(), v1::INCONCLUSIVE);
  }
  v1::Node unbound = node_listing(7, "");
  unbound.mutable_fingerprint()->mutable_os()->set_container("kubernetes");
  EXPECT_THAT(finding_lines(for_whole_node(unbound)), ElementsAre("FAIL gpu.not_listed n0 DRAIN"));
  for (const auto& node : {container_given(8), node_listing(4, "vfio-pci"), fake_node(0)})
    EXPECT_THAT(finding_lines(for_whole_node(node)), IsEmpty());
}

TEST(GpuInventory, NamesTheGpuThatTheDriverDoesNotList) {
  const auto record = inventory_of({node_listing(7), fake_node(1, 8)}, [](auto& in) { in.set_expect_gpus(8); });
  EXPECT_THAT(finding_lines(record), ElementsAre("FAIL gpu.not_listed n0 DRAIN"));
  EXPECT_EQ(finding_with_id(record, "gpu.not_listed").pci_address(), "0000:17:00.0");
  EXPECT_THAT(finding_lines(inventory_of({node_listing(7)}, [](auto& in) { in.add_devices("0"); })),
              ElementsAre("WARN gpu.not_listed n0 NONE"));
}

TEST(GpuInventory, ADriverFaultIsOneFindingAndNoDrain) {
  v1::Node unloaded = node_listing(0, "");
  unloaded.mutable_fingerprint()->clear_driver();
  v1::Node no_library = node_listing(0);
  no_library.mutable_fingerprint()->mutable_driver()->set_nvml_error("libnvidia-ml.so.1: no such file");
  EXPECT_THAT(finding_lines(inventory_of({node_listing(0, "nouveau")})), ElementsAre("FAIL gpu.wrong_driver n0 FIX"));
  EXPECT_THAT(finding_lines(inventory_of({unloaded})), ElementsAre("FAIL gpu.no_driver n0 FIX"));
  EXPECT_THAT(finding_lines(inventory_of({no_library})), ElementsAre("FAIL gpu.driver_unusable n0 FIX"));
}

TEST(GpuInventory, CountsAgainstPeersOfTheSameKind) {
  EXPECT_THAT(finding_lines(inventory_of({fake_node(0, 8), fake_node(1, 7)})),
              ElementsAre("FAIL gpu.fewer_than_peers n1 DRAIN"));
  v1::Node other_model = fake_node(3, 2);
  for (auto& gpu : *other_model.mutable_fingerprint()->mutable_gpus()) gpu.set_model("NVIDIA L4");
  EXPECT_THAT(finding_lines(inventory_of({container_given(2), fake_node(1, 8), fake_node(2), other_model})), IsEmpty());
}

TEST(GpuInventory, AWrongNumberDrainsNobody) {
  const auto expect = [](unsigned gpus) {
    return [gpus](v1::Inputs& in) { in.mutable_policy()->set_expect_gpus(gpus); };
  };
  EXPECT_THAT(finding_lines(inventory_of(fake_nodes(2, 8), expect(9))),
              ElementsAre("FAIL gpu.missing n0 FIX", "FAIL gpu.missing n1 FIX"));
  EXPECT_THAT(finding_lines(inventory_of({container_given(2)}, expect(8))), ElementsAre("FAIL gpu.missing n0 FIX"));
  EXPECT_THAT(finding_lines(inventory_of({fake_node(0, 8), fake_node(1, 7)}, expect(8))),
              ElementsAre("FAIL gpu.missing n1 DRAIN"));
}

TEST(GpuInventory, ADeviceThatIsNotThereIsASetting) {
  const auto devices = [](const char* entry) { return [entry](v1::Inputs& in) { in.add_devices(entry); }; };
  EXPECT_THAT(finding_lines(inventory_of({fake_node(0, 4)}, devices("4"))),
              ElementsAre("FAIL gpu.no_such_device n0 FIX"));
  EXPECT_THAT(finding_lines(inventory_of(fake_nodes(2, 4), devices("GPU-00000041"))), IsEmpty());
  EXPECT_THAT(finding_lines(inventory_of({with_variable(fake_node(0, 2), "CUDA_VISIBLE_DEVICES", "0,1,2,3")})),
              ElementsAre("WARN gpu.no_such_device n0 FIX"));
}

TEST(GpuInventory, AMigInstanceMayBeNamedByItsGpu) {
  v1::Node node = fake_node(0, 2);
  auto& gpu = *node.mutable_fingerprint()->mutable_gpus(1);
  const std::string name = "MIG-" + gpu.uuid() + "/1/0";
  const auto findings = [&] {
    return finding_lines(inventory_of({with_variable(node, "CUDA_VISIBLE_DEVICES", name)}));
  };
  EXPECT_THAT(findings(), ElementsAre("FAIL gpu.no_such_device n0 FIX"));
  gpu.set_mig_enabled(true);
  gpu.add_mig_uuids("MIG-7c2f0a11");
  EXPECT_THAT(findings(), IsEmpty());
}

TEST(GpuInventory, AFailedListingNeverReadsAsNoGpu) {
  FakeFleet fleet({fake_node(0)});
  fleet.answer<v1::ListGpusTask>([](const auto&, const auto&) { return failed(v1::Failure::CRASHED, "SIGSEGV"); });
  const auto record = fleet.check({"gpu.health"});
  EXPECT_EQ(status_of(record, "gpu.inventory"), v1::ERROR);
  EXPECT_EQ(status_of(record, "gpu.health"), v1::ERROR);
}

}  // namespace
}  // namespace muster
