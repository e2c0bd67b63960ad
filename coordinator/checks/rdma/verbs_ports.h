// What the verbs checks share.
#pragma once

#include <chrono>
#include <set>
#include <string>
#include <utility>

#include "coordinator/checks/net/search/search.h"
#include "coordinator/checks/rdma/job_ports.h"

namespace muster {

// The active ports that have an address. Agents that share an adapter have it once between them.
RailPorts probed_ports(const RunView& run);

// A node's probes share one worker and so run in turn: adapters often share a PCIe link to the host's memory.
v1::Task make_verbs_task(const RunView& run, const RailPort& port, std::chrono::milliseconds measure, unsigned round);

// For a probe that gave no result.
void report_probe_failure(const RunView& run, const RailPort& port, const v1::Trial& trial, ResultDraft& result);

LinkEnd link_end_of(const RailPort& port);

// The rails and nodes where net.verbs reached no partner.
std::set<std::pair<std::string, const v1::Node*>> dead_rdma_ports(const RunView& run);
// Those of them whose port is the job's, on a rail where others reach each other.
std::set<const v1::Node*> nodes_off_a_working_rail(const RunView& run);

}  // namespace muster
