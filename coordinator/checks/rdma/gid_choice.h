// The entry of a RoCE port's GID table that NCCL would send from.
#pragma once

#include <optional>
#include <string>

#include "coordinator/checks/run_view.h"

namespace muster {

// NCCL_IB_GID_INDEX, where the job or the node sets it.
std::optional<unsigned> job_gid_index(const RunView& run, const v1::Node& node);

// RoCE v2, and not link-local.
bool is_routable(const v1::Gid& gid);

bool is_ipv4(const v1::Gid& gid);

// The routable entry, IPv4 first; null when the port has none.
const v1::Gid* routable_gid(const v1::RdmaPort& port);

// The job's index or, without one, NCCL's own choice on this node.
unsigned chosen_gid_index(const RunView& run, const v1::Node& node, const v1::RdmaPort& port);

// Null when that entry is empty.
const v1::Gid* gid_at(const v1::RdmaPort& port, unsigned index);

}  // namespace muster
