#include "coordinator/checks/gpu/nvlink_models.h"

#include <string>
#include <string_view>

#include "coordinator/inputs/yaml.h"
#include "muster/v1/rdma.pb.h"

namespace muster {

std::optional<double> nvlink_rate(const v1::Gpu& gpu) {
  static const v1::NvlinkModels kTable = [] {
    v1::NvlinkModels table;
    parse_yaml(
#include "data/nvlink_models.yaml.inc"
        , "nvlink_models.yaml", table);
    return table;
  }();
  std::string_view model = gpu.model();
  for (const std::string_view maker : {"NVIDIA ", "Tesla "}) {
    if (model.starts_with(maker)) model.remove_prefix(maker.size());
  }
  for (const auto& row : kTable.models()) {
    for (const auto& name : row.names()) {
      if (model == name || model.starts_with(name + "-")) return row.rate();
    }
  }
  return std::nullopt;
}

}  // namespace muster
