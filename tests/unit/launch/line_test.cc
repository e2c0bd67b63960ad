#include <random>

#include "coordinator/checks/launch/line_edit.h"
#include "coordinator/checks/launch/proxy.h"
#include "coordinator/inputs/host_list.h"
#include "tests/unit/launch/launch_fleet.h"

namespace muster {
namespace {

TEST(LaunchLine, FollowsTheRelease) {
  const auto launch = launch_with("--rank 1", {{"PADDLE_TRAINER_ID", "2"}});
  EXPECT_EQ(parse_launch_line(launch, {2, 5}).rank, 1);
  EXPECT_EQ(parse_launch_line(launch, {2, 6}).rank, 2);
  EXPECT_EQ(parse_launch_line(launch_with("--sort_ip=1"), {2, 5}).mode, LaunchLine::Mode::kLegacy);
  EXPECT_TRUE(parse_launch_line(launch_with("--sort_ip=1"), {2, 6}).sort_ip);
}

TEST(LaunchLine, ALinePastedFromAScriptReadsAsItsWords) {
  const auto pasted =
      make_launch({"python -um paddle.distributed.launch \\\r\n  --gpus=\"0,1\" \\\n\ttrain.py\r\n"}, {}, "");
  EXPECT_EQ(join(pasted.words(), "|"), "python|-um|paddle.distributed.launch|--gpus=0,1|train.py");
}

TEST(LaunchLine, AnEditOutlastsWrappersAndHiddenVariables) {
  const auto launch = make_launch(split("PADDLE_RANK=1 nohup python -m paddle.distributed.launch --ra 3 a.py --rank 4"),
                                  {{"PADDLE_TRAINER_ID", "2"}}, "");
  LineEdit edit(launch, kNewestPaddle);
  edit.set_flag("rank", "0");
  EXPECT_EQ(shell_line(edit.words()),
            "nohup env -u PADDLE_TRAINER_ID python -m paddle.distributed.launch --rank 0 a.py --rank 4");
}

TEST(LaunchLine, NoProxyIsReadAsHttpxReadsIt) {
  const auto is_proxied = [](const std::string& host, const std::string& exempt) {
    return proxy_to(parse_launch_line(launch_with("", {{"HTTP_PROXY", "p:1"}, {"no_proxy", exempt}})), host, 80)
        .has_value();
  };
  for (const char* exempt : {"*", "a, 10.0.0.1", "10.0.0.1/8", "10.0.0.1:80"})
    EXPECT_FALSE(is_proxied("10.0.0.1", exempt));
  for (const char* exempt : {"", "10.0.0.0/8", "10.0.0.", "10.*", "10.0.0.1:81"})
    EXPECT_TRUE(is_proxied("10.0.0.1", exempt));
  EXPECT_FALSE(is_proxied("a.rack.test", "RACK.test"));
  EXPECT_TRUE(is_proxied("a.track.test", "rack.test"));
}

// Whatever is typed, a line that is offered in its place is one that Muster itself finds ready.
TEST(LaunchLine, EveryCorrectedLineIsReady) {
  const Words flags = split(
      "--master 10.0.0.1:8090|--master n1:1|--master 127.0.0.1:9|--master=|--master 10.0.0.2|--nnodes 3|--nnodes 2:9|"
      "--nnodes x|--ips 10.0.0.3,10.0.0.1|--ips ,|--ips 127.0.0.1,10.0.0.2,10.0.0.3|--rank 0|--host 10.0.0.1|--host "
      "a.b|"
      "--sort_ip 1|--gpus 1|--gpus ,|--nproc_per_node 3|--start_port 0|--what|--what 7|--master etcd://10.0.0.9",
      "|");
  const std::vector<Environment> environments{{},
                                              {{"PADDLE_NNODES", "1"}, {"POD_IP", "127.0.0.1"}},
                                              {{"PADDLE_TRAINER_ENDPOINTS", "10.0.0.2,b"}, {"PADDLE_MASTER", "c:1"}},
                                              {{"CUDA_VISIBLE_DEVICES", "1,0"}, {"NCCL_SOCKET_IFNAME", "ib"}}};
  std::mt19937 random(6);
  int corrected = 0;
  for (int trial = 0; trial < 60; ++trial) {
    std::string line;
    for (int flag = 0; flag < 3; ++flag) line += " " + flags[random() % flags.size()];
    const Environment& variables = environments[random() % environments.size()];
    const auto record = LaunchFleet(fake_nodes(3, 2)).check(line, variables);
    LaunchFleet again(fake_nodes(3, 2));
    for (const auto& result : record.results()) {
      if (result.check() != "launch.rehearsal") continue;
      for (const auto& row : result.table().rows()) {
        for (const auto& node : expand_host_names(row.cells(0)))
          (*again.fleet.inputs().add_launches() = make_launch({row.cells(1)}, variables, "/job")).set_node(node);
      }
    }
    if (again.fleet.inputs().launches().empty()) continue;
    ++corrected;
    EXPECT_EQ(again.fleet.check({"launch.plan"}).verdict(), v1::READY) << line;
  }
  EXPECT_GT(corrected, 15);
}

TEST(LaunchLine, KeepsNoSecretThatAWrapperPassesOn) {
  const auto recorded = [](const std::string& wrapper) {
    const auto launch = make_launch(split(wrapper + " fleetrun train.py"), {}, "");
    return join(Words(launch.words().begin(), launch.words().end() - 2), " ");
  };
  EXPECT_EQ(recorded("srun --export=ALL,HF_TOKEN=a,b,CUDA_VISIBLE_DEVICES=0,1,https_proxy=http://me:pw@proxy"),
            "srun --export=ALL,HF_TOKEN=(hidden),CUDA_VISIBLE_DEVICES=0,1,https_proxy=http://proxy");
  EXPECT_EQ(recorded("srun --export NCCL_DEBUG=INFO,KEY=a"), "srun --export NCCL_DEBUG=INFO,KEY=(hidden)");
  EXPECT_EQ(recorded("docker run --env=KEY=a -eKEY=b -e KEY=c image"),
            "docker run --env=KEY=(hidden) -eKEY=(hidden) -e KEY=(hidden) image");
  EXPECT_EQ(recorded("docker run --env KEY=user,c2VjcmV0cw== image"), "docker run --env KEY=(hidden) image");
  EXPECT_EQ(recorded("srun --gres=gpu:8 --export=ALL -x n1,n2"), "srun --gres=gpu:8 --export=ALL -x n1,n2");
}

}  // namespace
}  // namespace muster
