// How a gate comes to its ruling: from stored verdicts where they answer, and else from a run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "coordinator/gate/gate.h"
#include "coordinator/gate/ruling.h"

namespace muster {

// From --expect-gpus, else the policy; 0 when neither says.
unsigned sites_gpu_count(const Gate& gate);

// For whichever checks have a verdict.
v1::StandingQuery standing_query(const Gate& gate, const std::vector<SlurmNode>& nodes);

// The allocations are one for each node, in order.
Ruling stored_ruling(const Gate& gate, const std::vector<SlurmNode>& nodes,
                     const std::vector<v1::Allocation>& allocations);
Ruling fresh_ruling(const Gate& gate, const std::vector<SlurmNode>& nodes,
                    const std::vector<v1::Allocation>& allocations);

std::vector<v1::Allocation> whole_nodes(const std::vector<SlurmNode>& nodes);

// The job's GPUs on this node, as Slurm tells a Prolog; empty where it names none.
std::optional<GpuShare> prologs_share();

// For the job that this process is a prolog of, once verdicts on its whole nodes have not answered.
Ruling ruling_on_job(const Gate& gate, const std::vector<SlurmNode>& nodes);

void say_ruling(const Gate& gate, const Ruling& ruling);

}  // namespace muster
