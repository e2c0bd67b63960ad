// The one rule for all rates: hold the best attempt against specification, policy, peers and history, and measure
// a slow one again before it counts. `next` and `assess` both call judge_rates, so they cannot disagree.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "coordinator/checks/assessment.h"
#include "coordinator/checks/run_view.h"

namespace muster {

// The share by which a rate may fall short: 0.1 and 0.2, unless the policy moves them.
struct Margins {
  double warn;
  double fail;
};

Margins margins_for(const v1::Policy& policy, std::string_view check);

// One part's one rate, where more is better.
struct Rate {
  std::string node;  // empty for a rate of many nodes
  std::string name;
  std::string unit;
  std::vector<double> attempts;
  // Rates with the same name and kind are peers. Empty for a rate that has none.
  std::string kind;
  // What a healthy part of this model reaches, and what to call that reference.
  std::optional<double> specification;
  std::string specification_name = "specification";
  // For a part that others use too, such as a desktop's GPU.
  bool warn_at_most = false;
  // For a rate that has a history: its part as the result names it, and all that must be as it was for an earlier
  // rate to count, the part's identity included.
  std::string component;
  std::string conditions;
};

struct JudgedRate {
  double value = 0;
  std::optional<double> expected;
  std::string reference;
  // ERROR when it is slow enough to fail and was measured only once.
  v1::Status status = v1::PASS;
  bool wants_retest = false;
  // Its peers on other nodes are as slow, which points to a setting and not to this part.
  bool like_its_peers = false;
  std::string evidence;
};

// One for each rate, in order. Every rate has at least one attempt.
std::vector<JudgedRate> judge_rates(const RunView& run, std::string_view check, const std::vector<Rate>& rates);

// Adds the measurement and, if it is slow, `if_slow` with its severity and evidence filled in.
v1::Measurement& report_rate(ResultDraft& result, const Rate& rate, const JudgedRate& judged, Finding if_slow);

// What healthy peers reach: their median or, where most are slow, that of the fastest group that agrees.
// `sorted` ascends and is not empty.
double peer_reference(const std::vector<double>& sorted, double warn_margin);

}  // namespace muster
