#include <fmt/core.h>

#include "tests/unit/rdma/machines_run.h"

namespace muster {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class ManagementPorts : public MachinesRun {
 protected:
  // One ConnectX-7 at 100 Gbit/s, whose devices are mlx5_z0 and on.
  static void add_slow_connectx7(const Machine& machine, int functions) {
    for (int function = 0; function < functions; ++function) {
      const std::string device = fmt::format("mlx5_z{}", function);
      machine.add_adapter(device, {"pci0000:90", "0000:90:01.0", fmt::format("0000:91:00.{}", function)});
      machine.write("sys/class/infiniband/" + device + "/hca_type", "MT4129");
      machine.write_port(device, "rate", "100 Gb/sec (2X HDR)");
    }
  }

  std::vector<std::string> devices() const {
    std::vector<std::string> names;
    const auto facts = machines_[0].read();
    for (const auto& port : facts.rdma_ports()) names.push_back(port.device());
    return names;
  }
};

TEST_F(ManagementPorts, TheBridgeToTheNvSwitchesIsKnownByItsProductData) {
  build(1, 1);
  add_slow_connectx7(machines_[0], 2);
  EXPECT_THAT(devices(), ElementsAre("mlx5_0", "mlx5_z0", "mlx5_z1"));
  machines_[0].write("sys/bus/pci/devices/0000:91:00.1/vpd", "MLX:MN=MLNX:CSKU=V2:SMDL=SW_MNG");
  EXPECT_THAT(devices(), ElementsAre("mlx5_0"));
}

TEST_F(ManagementPorts, WithoutRootItsFourFunctionsTell) {
  build(2, 0);
  for (const auto& machine : machines_) add_slow_connectx7(machine, 4);
  EXPECT_THAT(run("net.verbs"), IsEmpty());
  EXPECT_TRUE(all_results_are(v1::SKIPPED));
  machines_[0].write("sys/bus/pci/devices/0000:91:00.0/vpd", "MLX:MN=MLNX:CSKU=V2:MODL=CX755106A");
  EXPECT_EQ(devices().size(), 4);
}

TEST_F(ManagementPorts, TheSubnetManagersDeviceOfAConnectX8IsNoRail) {
  build(1, 1);
  machines_[0].add_adapter("smi0", {"pci0000:10", "0000:10:01.0", "0000:11:00.0", "0000:12:01.0", "0000:14:00.0"});
  EXPECT_THAT(devices(), ElementsAre("mlx5_0"));
}

}  // namespace
}  // namespace muster
