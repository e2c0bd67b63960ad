// net.locked_memory: RDMA pins every buffer that it sends from or to.
#include "coordinator/checks/rdma/locked_memory.h"

#include <fmt/core.h>

#include "coordinator/checks/rdma/job_ports.h"
#include "coordinator/checks/rdma/link_counters.h"
#include "muster/v1/rdma.pb.h"

namespace muster {
namespace {

constexpr std::string_view kLockedMemoryId = "net.locked_memory";
// NCCL pins some MiB for each connection, and a job has dozens. The usual defaults, 64 KiB to 64 MiB, run out.
constexpr double kTooLittleMib = 64;
constexpr double kAmpleMib = 4096;

RailPorts pinning_ports(const RunView& run) {
  RailPorts ports = rail_ports(run);
  std::erase_if(ports, [](const RailPort& each) { return !each.in_use(); });
  return ports;
}

Tasks next_locked_memory(const RunView& run, unsigned round) {
  if (round > 0) return {};
  Nodes nodes;
  for (const auto& ports : by_node(pinning_ports(run))) nodes.push_back(ports.front().node);
  return read_once_on(nodes, v1::ReadLockLimitTask());
}

void judge_lock_limit(const RunView& run, const std::string& node, const v1::LockLimit& limit, ResultDraft& result) {
  result.examined();
  if (!limit.has_mib()) return;
  result.measure("memlock", limit.mib(), "MiB");
  if (limit.exempt()) result.note("CAP_IPC_LOCK lifts the limit for this agent, and not for a job that lacks it");
  if (limit.exempt()) return;
  if (auto finding = low_lock_limit(run, node, limit.mib())) result.find(std::move(*finding));
}

void assess_locked_memory(const RunView& run, Assessment& out) {
  skip_nodes_without(run, pinning_ports(run), "the job has no active RDMA port", out);
  for (const auto* trial : run.trials(kLockedMemoryId)) {
    auto& result = out.add({trial->task().node()});
    if (const auto limit = result_of<v1::LockLimit>(*trial)) {
      judge_lock_limit(run, trial->task().node(), *limit, result);
    } else {
      result.task_failed(*trial);
    }
  }
}

const CheckRegistration kLockedMemoryCheck({.id = kLockedMemoryId,
                                            .purpose = "a job may pin the memory that RDMA needs",
                                            .next = next_locked_memory,
                                            .assess = assess_locked_memory});

}  // namespace

std::optional<Finding> low_lock_limit(const RunView& run, const std::string& node, double mib) {
  if (mib >= kAmpleMib) return std::nullopt;
  const bool jobs_own = agents_are_jobs_own(run.inputs());
  return Finding{.id = "net.memlock",
                 .severity = jobs_own && mib <= kTooLittleMib ? v1::FAIL : v1::WARN,
                 .nodes = {node},
                 .summary = "the limit on locked memory (memlock) is too low for RDMA",
                 .evidence = fmt::format("`ulimit -l` is {:.0f} KiB{}", mib * 1024,
                                         jobs_own ? "" : " for the agent; the job's may differ"),
                 .fix =
                     "make memlock unlimited where the job starts: limits.conf and a new login, LimitMEMLOCK=infinity "
                     "for slurmd, or --ulimit memlock=-1 for a container"};
}

}  // namespace muster
