#include "coordinator/checks/net/nccl_settings.h"

#include <cstdlib>

#include "common/text.h"

namespace muster {

std::optional<std::string> nccl_setting(const RunView& run, const v1::Node& node, std::string_view name) {
  if (auto jobs = run.job_variable(name)) return jobs;
  return agent_variable(node, name);
}

std::optional<int64_t> nccl_number(const RunView& run, const v1::Node& node, std::string_view name) {
  const std::string text = nccl_setting(run, node, name).value_or("");
  if (text.empty()) return std::nullopt;
  return std::strtoll(text.c_str(), nullptr, 0);
}

bool nccl_shuns_rdma(const RunView& run, const v1::Node& node) {
  return nccl_number(run, node, "NCCL_IB_DISABLE").value_or(0) != 0 ||
         lower(nccl_setting(run, node, "NCCL_NET").value_or("")) == "socket";
}

}  // namespace muster
