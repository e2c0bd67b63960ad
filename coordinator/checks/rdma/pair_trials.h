// Finding the tasks of a pair on a rail again in the evidence.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "coordinator/checks/check.h"
#include "coordinator/checks/net/search/search.h"

namespace muster {

struct PairTrials {
  // Counts the rounds in which this rail was measured.
  unsigned round = 0;
  std::array<const v1::Trial*, 2> trials{};
  // The place of each one's node among the rail's ends.
  std::array<size_t, 2> ends{};

  std::vector<std::string> nodes() const { return {trials[0]->task().node(), trials[1]->task().node()}; }
  // The one that failed first; null when both gave a result.
  const v1::Trial* failed() const;
};

// A check's trials, sorted by rail once.
class TrialsByRail {
 public:
  explicit TrialsByRail(const Trials& trials);

  // In order of rounds.
  std::vector<PairTrials> pairs_of(const LinkSearch& search) const;

 private:
  std::map<std::string, Trials> by_rail_;
};

inline unsigned rounds_of(const std::vector<PairTrials>& pairs) { return pairs.empty() ? 0 : pairs.back().round + 1; }

// Wrong data in these pairs is a FAIL. It blames a node only when that is the one that they all have in common.
void report_wrong_data(const LinkSearch& search, const std::vector<PairTrials>& pairs, Assessment& out);

}  // namespace muster
