#include "coordinator/inputs/duration.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "common/text.h"

namespace muster {

std::optional<double> parse_duration(std::string_view text) {
  static const std::map<std::string, double> kUnits{{"ms", 0.001}, {"s", 1},    {"sec", 1},  {"m", 60},
                                                    {"min", 60},   {"h", 3600}, {"d", 86400}};
  constexpr std::string_view kNumeral = "0123456789.";
  text = trim(text);
  if (text.find_first_not_of(kNumeral) == std::string_view::npos) return parse_number<double>(text);
  double seconds = 0;
  while (!text.empty()) {
    const size_t unit_start = std::min(text.find_first_not_of(kNumeral), text.size());
    const size_t unit_end = std::min(text.find_first_of(kNumeral, unit_start), text.size());
    const auto number = parse_number<double>(text.substr(0, unit_start));
    const auto unit = kUnits.find(lower(trim(text.substr(unit_start, unit_end - unit_start))));
    if (!number || unit == kUnits.end()) return std::nullopt;
    seconds += *number * unit->second;
    text.remove_prefix(unit_end);
  }
  return std::isfinite(seconds) ? std::optional(seconds) : std::nullopt;
}

}  // namespace muster
