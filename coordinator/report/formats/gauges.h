#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace muster {

struct Gauge {
  std::string_view name;
  std::string_view help;
};

using Labels = std::vector<std::pair<std::string_view, std::string>>;

// Series for Prometheus's text format. Whatever it is given, it prints valid labels, finite values and no series twice.
class Gauges {
 public:
  // Of two values for one series, the lower stands.
  void set(const Gauge& gauge, const Labels& labels, double value);

  std::string text() const;

 private:
  struct Family {
    std::string_view help;
    std::map<std::string, double> series;
  };

  std::map<std::string_view, Family> families_;
};

}  // namespace muster
