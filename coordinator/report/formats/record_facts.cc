#include "coordinator/report/formats/record_facts.h"

#include <google/protobuf/util/time_util.h>

#include <cmath>

namespace muster {

std::optional<double> moment_of(const std::string& time) {
  google::protobuf::Timestamp stamp;
  if (!google::protobuf::util::TimeUtil::FromString(time, &stamp)) return std::nullopt;
  return static_cast<double>(stamp.seconds());
}

bool is_rate(const v1::Measurement& measurement) {
  return measurement.unit().ends_with("/s") && !measurement.name().starts_with("algbw") &&
         std::isfinite(measurement.value());
}

bool is_of_one_node(const v1::Result& result) {
  return result.nodes_size() == 1 && !result.check().ends_with(".allreduce");
}

}  // namespace muster
