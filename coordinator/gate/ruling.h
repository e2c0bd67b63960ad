// What stored verdicts, or a new run, mean for a gate.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/gate/faults.h"
#include "coordinator/gate/slurm/slurm_text.h"
#include "muster/v1/history.pb.h"

namespace muster {

using FaultsByNode = std::map<std::string, NodeFaults>;

struct Ruling {
  v1::Verdict verdict = v1::INCONCLUSIVE;
  std::string summary;
  // The nodes with a DRAIN finding.
  FaultsByNode culprits;
  // Those that could not be checked, through something of their own such as a dead agent.
  FaultsByNode unchecked;
  // INCONCLUSIVE only because no check applies, as for a job without GPUs on a shared node.
  bool nothing_to_check = false;
};

// The FAILs that have not expired, gravest first. Empty `checks` means any.
NodeFaults stored_faults(const v1::NodeStanding& standing, const std::vector<std::string>& checks = {});

// Whether it was checked with that many GPUs, or more.
bool had_gpus(const v1::NodeStanding& standing, unsigned count);

// NOT_READY only for a DRAIN finding. Any other failure may be mended by now, so it is INCONCLUSIVE, and checked again.
Ruling ruling_of(const v1::Standings& standings, const std::vector<std::string>& heeded_checks);

Ruling ruling_of(const v1::Record& record);

// The job has a node to itself when no other job is there, and none can come to use a GPU.
v1::Allocation allocate(const SlurmNode& node, const std::optional<GpuShare>& share, bool has_other_jobs);

}  // namespace muster
