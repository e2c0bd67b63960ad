#include "coordinator/run/waves.h"

#include <string>

namespace muster {

std::vector<std::vector<v1::Trial*>> waves_of(const std::vector<v1::Trial*>& trials, size_t most_pairs) {
  if (most_pairs == 0) return {trials};
  std::vector<std::vector<v1::Trial*>> waves(1);
  std::string rail_of_wave;
  size_t pairs = 0;
  for (auto* trial : trials) {
    const auto& group = trial->task().group();
    const size_t mark = group.name().rfind('#');
    if (group.size() != 2 || mark == std::string::npos) {
      waves.front().push_back(trial);
      continue;
    }
    if (group.rank() == 0) {
      std::string rail(group.name().substr(0, mark));
      if (pairs == most_pairs || (pairs > 0 && rail != rail_of_wave)) {
        waves.emplace_back();
        pairs = 0;
      }
      rail_of_wave = std::move(rail);
      ++pairs;
    }
    waves.back().push_back(trial);
  }
  return waves;
}

}  // namespace muster
