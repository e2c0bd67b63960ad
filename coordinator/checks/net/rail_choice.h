#pragma once

#include <string>
#include <vector>

#include "coordinator/checks/run_view.h"

namespace muster {

// The interfaces that the job says it uses: by --rails or, without it, by its variables.
class RailChoice {
 public:
  explicit RailChoice(const RunView& run);

  // False when the job leaves the choice open.
  bool stated() const { return !names_.empty(); }
  // "NCCL_SOCKET_IFNAME=ib"; empty for --rails.
  const std::string& variable() const { return variable_; }
  bool selects(const v1::Node& node, const v1::Interface& interface) const;

  // Whether the job's data will leave this node through an RDMA port.
  bool uses_rdma(const v1::Node& node) const;

 private:
  void read_nccl_list(std::string_view list);

  const RunView* run_;
  std::vector<std::string> names_;
  std::string variable_;
  bool by_prefix_ = false;
  bool excludes_ = false;
};

// mlx5_0 or mlx5_0:1.
bool names_rdma_port(std::string_view name, const v1::RdmaPort& port);

bool belongs_to_rdma_port(const v1::Interface& interface, const v1::RdmaPort& port);

}  // namespace muster
