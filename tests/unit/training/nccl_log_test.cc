#include "kernels/gpu/nccl/nccl_log.h"

#include <gtest/gtest.h>

#include <string>

namespace muster {
namespace {

std::string info_log(std::initializer_list<std::string> lines) {
  std::string log;
  for (const auto& line : lines) log += "gpu07:41:41 [0] NCCL INFO " + line + "\n";
  return log;
}

TEST(NcclLog, NamesEachTransportOnceWithItsDevice) {
  EXPECT_EQ(nccl_transports(info_log({
                "NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_3:1/RoCE [RO]; OOB eth0:10.0.0.7<0>",
                "Trees [0] 1/-1/-1->0->-1 [1] -1/-1/-1->0->1",
                "Channel 00/0 : 0[0] -> 1[1] via P2P/CUMEM",
                "Channel 01/0 : 0[0] -> 1[1] via P2P/CUMEM",
                "Channel 00/0 : 15[7] -> 0[0] [receive] via NET/IB/1/GDRDMA",
                "Channel 01/0 : 0[0] -> 8[0] [send] via NET/IBext_v8/0(1)/GDRDMA comm 0x55d0 nRanks 16",
            })),
            "NET/IB/mlx5_3:1/GDRDMA, NET/IBext_v8/mlx5_0:1/GDRDMA, P2P/CUMEM");
}

TEST(NcclLog, NamesBothPortsOfAMergedAdapter) {
  EXPECT_EQ(nccl_transports(info_log({
                "NET/IB : Using [0]={[0] mlx5_0:1/RoCE, [1] mlx5_1:1/RoCE} [1]mlx5_2:1/IB [RO]; OOB eth0:10.0.0.7<0>",
                "Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/0",
                "Channel 01/0 : 0[0] -> 8[0] [send] via NET/IB/1",
            })),
            "NET/IB/mlx5_0:1+mlx5_1:1, NET/IB/mlx5_2:1");
}

TEST(NcclLog, ShowsAFallBackToSockets) {
  EXPECT_EQ(nccl_transports(info_log({"NET/IB : No device found.", "NET/Socket : Using [0]bond0:10.0.0.7<0>",
                                      "Channel 00 : 0[3b000] -> 1[3b000] [send] via NET/Socket/0"})),
            "NET/Socket/bond0");
}

TEST(NcclLog, LeavesOutEarlierCommunicators) {
  const std::string earlier =
      info_log({"NET/Socket : Using [0]lo:127.0.0.1<0>", "Channel 00 : 0[0] -> 1[1] via direct shared memory"});
  const std::string log = earlier + info_log({"Channel 00/0 : 0[0] -> 1[0] [send] via NET/Socket/0"});
  EXPECT_EQ(nccl_transports(log), "NET/Socket/lo, direct shared memory");
  EXPECT_EQ(nccl_transports(log, earlier.size()), "NET/Socket/lo");
  EXPECT_EQ(nccl_transports(log, log.size() + 1), "");
}

TEST(NcclLog, QuotesTheLastWarning) {
  EXPECT_EQ(last_nccl_warning(
                "\nn0:1:1 [0] a.cc:1 NCCL WARN first\n\nn0:1:1 [0] b.cc:2 NCCL WARN no socket interface found\n" +
                info_log({"init.cc:79 -> 3"})),
            "no socket interface found");
  EXPECT_EQ(last_nccl_warning(info_log({"Init COMPLETE"})), "");
}

}  // namespace
}  // namespace muster
