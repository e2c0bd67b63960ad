// What `scontrol show` prints, with SLURM_TIME_FORMAT=%s.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace muster {

struct SlurmNode {
  std::string name;
  std::string address;
  // IDLE, MIXED, DRAIN, ...
  std::set<std::string> state;
  // Empty where Slurm is not told of GPUs.
  std::optional<unsigned> gpus;
  std::string reason;
  // RFC 3339, UTC; empty where unknown.
  std::string booted;
  std::string reason_given;

  // No new job would start on it.
  bool out_of_service() const;
  // Drained, and neither down nor about to reboot.
  bool only_drained() const;
  bool runs_no_job() const;
  // It has yet to boot for a job that was given it.
  bool asleep() const;
};

std::vector<SlurmNode> parse_slurm_nodes(std::string_view text);

struct GpuShare {
  unsigned count = 0;
  // Empty where gres.conf names no device files.
  std::vector<std::string> indices;
};

// Of a GRES text, such as gpu:a100:2(IDX:0,3),shard:8. Empty when it has no GPU.
std::optional<GpuShare> gpus_in_gres(const std::string& gres);

struct SlurmJob {
  // False for srun, salloc and --no-requeue, which Slurm would cancel.
  bool can_be_requeued = false;
  // A node is missing when the text does not settle its share.
  std::map<std::string, GpuShare> shares;
};

// From `scontrol --details show job`, in which a job's name and comment can be any lines that its owner likes.
SlurmJob parse_slurm_job(std::string_view text);

// "0,2-3" as 0, 2 and 3. Empty when it is anything else.
std::vector<std::string> parse_gpu_indices(std::string_view text);

}  // namespace muster
