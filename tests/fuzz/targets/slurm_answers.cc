// What Slurm prints, in which a job's owner, an operator and a node each have a say.
#include <algorithm>

#include "common/text.h"
#include "coordinator/gate/drain_reason.h"
#include "coordinator/gate/slurm/slurm_text.h"
#include "coordinator/serve/nodes/scheduler.h"
#include "tests/fuzz/targets/target.h"

namespace muster {
namespace {

void fuzz_slurm_nodes(const std::string& input) {
  for (const auto& node : parse_slurm_nodes(input))
    must(!node.only_drained() || node.out_of_service(), "a drained node is out of service");
  const Occupancy occupancy = read_sinfo(input);
  for (const auto& [node, reason] : occupancy.drained) must(occupancy.nodes.contains(node), "a drained node is listed");
}

void fuzz_slurm_job(const std::string& input) {
  for (const auto& [node, share] : parse_slurm_job(input).shares) {
    const auto is_index = [](const std::string& index) { return parse_number<uint8_t>(index).has_value(); };
    must(std::ranges::all_of(share.indices, is_index), "a job's GPUs are numbers");
  }
}

// A node can put any text into a finding.
void fuzz_drain_reason(const std::string& input) {
  read_drain_reason("n1", input);
  v1::Finding finding;
  finding.set_id("net.slow_link");
  finding.set_check("net.bandwidth");
  finding.set_component(input.substr(0, input.find('\n')));
  finding.set_summary(input);
  const std::string text = write_drain_reason("n1", {{finding, v1::STANDARD}});
  must(printable(text) == text && text.find_first_of("\"'=\\") == std::string::npos, "a reason is plain words");
  const auto reason = read_drain_reason("n1", text);
  must(reason && reason->finding_id == finding.id() &&
           reason->checks == decltype(reason->checks){{finding.check(), v1::STANDARD}},
       "a reason is read as it was written");
}

const FuzzRegistration kSlurmNodes(
    {"slurm_nodes",
     {"NodeName=n1 Arch=x86_64\n   Gres=gpu:a100:2(S:0-1),shard:8\n   NodeAddr=10.0.0.1\n   State=IDLE+DRAIN\n"
      "   BootTime=1700000000\n   Reason=fans [root@1700000100]\n      and a door\n   Comment=x\n",
      "n1|drained|muster: slow\nn2|idle*|none\nn3|planned|none\n"},
     fuzz_slurm_nodes});

const FuzzRegistration kSlurmJob({"slurm_job",
                                  {"JobId=7 JobName=a\n   Requeue=1 Restarts=0 BatchFlag=1\n"
                                   "     Nodes=n[1-2] CPU_IDs=0-3 Mem=0 GRES=gpu:a100:2(IDX:0,3),gpu:1(IDX:5-5)\n"},
                                  fuzz_slurm_job});

const FuzzRegistration kDrainReason(
    {"drain_reason",
     {"muster: eth0 carries 50% less than its peers [net.slow_link; net.bandwidth at quick; c33858]",
      "GPU 3\nis slow\" State=RESUME [gpu.slow; gpu.gemm at quick"},
     fuzz_drain_reason});

}  // namespace
}  // namespace muster
