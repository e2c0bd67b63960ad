#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "coordinator/checks/rdma/job_ports.h"
#include "coordinator/inputs/host_list.h"

namespace muster {

// The policy's `rdma` rows.
class ExpectedRdma {
 public:
  using Rows = std::vector<const v1::ExpectedRdma*>;

  explicit ExpectedRdma(const v1::Policy& policy) {
    for (const auto& row : policy.rdma()) rows_.emplace_back(&row, NodeFilter(row.nodes()));
  }

  Rows of_node(const v1::Node& node) const {
    Rows rows;
    for (const auto& [row, nodes] : rows_) {
      if (nodes.admits(node.name())) rows.push_back(row);
    }
    return rows;
  }

  // The rows about a port as one. A later row overrides an earlier one.
  v1::ExpectedRdma of_port(const RailPort& port) const {
    v1::ExpectedRdma merged;
    for (const auto* row : of_node(*port.node)) {
      const auto names_it = [&](const std::string& name) { return is_named(*port.port, name); };
      if (row->ports().empty() ? !port.jobs : std::none_of(row->ports().begin(), row->ports().end(), names_it))
        continue;
      if (!row->firmware().empty()) merged.clear_firmware();
      merged.MergeFrom(*row);
    }
    return merged;
  }

 private:
  std::vector<std::pair<const v1::ExpectedRdma*, NodeFilter>> rows_;
};

}  // namespace muster
