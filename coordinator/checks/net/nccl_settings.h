// NCCL's settings as a rank on one node reads them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "coordinator/checks/run_view.h"

namespace muster {

// The job's variable or, without one, the node's own: the agent's, or that of its nccl.conf.
std::optional<std::string> nccl_setting(const RunView& run, const v1::Node& node, std::string_view name);

// As C reads a number, so 0x6a is 106. Empty where NCCL keeps its default.
std::optional<int64_t> nccl_number(const RunView& run, const v1::Node& node, std::string_view name);

bool nccl_shuns_rdma(const RunView& run, const v1::Node& node);

}  // namespace muster
