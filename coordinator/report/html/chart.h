#pragma once

#include <optional>
#include <string>
#include <vector>

#include "coordinator/report/formats/markup.h"

namespace muster {

struct ChartPoint {
  // From 0 at the left to 1 at the right.
  double x = 0;
  double y = 0;
  // Shown when a dot is pointed at.
  std::string title;
};

using ChartLine = std::vector<ChartPoint>;

// Points that are not finite are left out.
struct Chart {
  Markup heading;
  // It says in words what the picture shows.
  std::string caption;
  std::string unit;
  ChartLine line;
  bool line_is_model = false;
  ChartLine dots;
  // Drawn faintly behind.
  std::vector<ChartLine> others;
  // Only their x and title count.
  std::vector<ChartPoint> ticks;
  std::optional<double> reference;
  // The share by which the band reaches under the reference.
  double margin = 0;
  bool from_zero = false;
};

Markup draw_chart(const Chart& chart);

}  // namespace muster
