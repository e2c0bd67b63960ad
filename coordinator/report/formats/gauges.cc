#include "coordinator/report/formats/gauges.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "common/text.h"

namespace muster {
namespace {

// Prometheus reads an empty label as none, so it is left out here, where that could hide a duplicate.
std::string label_set(const Labels& labels) {
  constexpr size_t kLongestValue = 300;  // a host name and a port fit
  std::string text;
  for (const auto& [name, value] : labels) {
    if (value.empty()) continue;
    text.append(text.empty() ? "{" : ",").append(name).append("=\"");
    for (const char letter : printable(std::string_view(value).substr(0, kLongestValue))) {
      if (letter == '"' || letter == '\\') text += '\\';
      text += letter;
    }
    text += '"';
  }
  return text.empty() ? text : text + "}";
}

}  // namespace

void Gauges::set(const Gauge& gauge, const Labels& labels, double value) {
  if (!std::isfinite(value)) return;
  auto& family = families_[gauge.name];
  family.help = gauge.help;
  double& kept = family.series.try_emplace(label_set(labels), value).first->second;
  kept = std::min(kept, value);
}

std::string Gauges::text() const {
  std::string text;
  for (const auto& [name, family] : families_) {
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} gauge\n", name, family.help);
    for (const auto& [labels, value] : family.series) text += fmt::format("{}{} {:.10g}\n", name, labels, value);
  }
  return text;
}

}  // namespace muster
