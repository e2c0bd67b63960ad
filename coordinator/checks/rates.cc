#include "coordinator/checks/rates.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/text.h"
#include "coordinator/checks/baselines.h"
#include "coordinator/inputs/host_list.h"

namespace muster {
namespace {

struct PeerGroup {
  std::vector<double> values;
  std::set<std::string_view> nodes;
  double reference = 0;
};

struct SiteRate {
  const v1::ExpectedRate* row;
  NodeFilter nodes;
};

double best_attempt(const Rate& rate) { return *std::max_element(rate.attempts.begin(), rate.attempts.end()); }

double middle(const std::vector<double>& sorted, size_t first, size_t end) {
  return (sorted[(first + end - 1) / 2] + sorted[(first + end) / 2]) / 2;
}

std::vector<SiteRate> site_rates(const v1::Policy& policy, std::string_view check) {
  std::vector<SiteRate> rows;
  for (const auto& row : policy.rates()) {
    if (row.check() == check) rows.push_back({&row, NodeFilter(row.nodes())});
  }
  return rows;
}

// The last row that matches wins, so a general one can be followed by exceptions.
void choose_fixed_reference(const Rate& rate, const std::vector<SiteRate>& rows, JudgedRate& judged) {
  judged.expected = rate.specification;
  if (judged.expected) judged.reference = rate.specification_name;
  for (const auto& [row, nodes] : rows) {
    if (row->measurement() != rate.name || !nodes.admits(rate.node)) continue;
    judged.expected = row->value();
    judged.reference = "policy";
  }
}

std::string rate_evidence(const Rate& rate, const JudgedRate& judged, size_t peer_count) {
  std::vector<std::string> attempts;
  for (const double attempt : rate.attempts) attempts.push_back(rounded(attempt));
  std::string source = "the " + judged.reference;
  if (judged.reference == "peers") source = fmt::format("its {}", count_of(peer_count, "peer"));
  if (judged.reference == "history") source = "its own history";
  return fmt::format("{} read {} {}, {:.0f}% under the {} expected from {}", rate.name, join(attempts, " and then "),
                     rate.unit, 100 * (1 - judged.value / *judged.expected), rounded(*judged.expected), source);
}

void set_status(const Rate& rate, const Margins& margins, JudgedRate& judged) {
  const double shortfall = 1 - judged.value / *judged.expected + 1e-9;  // so that exactly 10% is 10%
  if (shortfall < margins.warn) return;
  judged.wants_retest = rate.attempts.size() < 2;
  if (shortfall < margins.fail || rate.warn_at_most) {
    judged.status = v1::WARN;
  } else {
    judged.status = judged.wants_retest ? v1::ERROR : v1::FAIL;
  }
}

}  // namespace

Margins margins_for(const v1::Policy& policy, std::string_view check) {
  Margins margins{.warn = 0.10, .fail = 0.20};
  const auto apply = [&](const auto& thresholds) {
    if (thresholds.has_warn_percent()) margins.warn = thresholds.warn_percent() / 100;
    if (thresholds.has_fail_percent()) margins.fail = thresholds.fail_percent() / 100;
  };
  apply(policy.thresholds());
  for (const auto& thresholds : policy.check_thresholds()) {
    if (thresholds.check() == check) apply(thresholds);
  }
  margins.warn = std::min(margins.warn, margins.fail);
  return margins;
}

double peer_reference(const std::vector<double>& sorted, double warn_margin) {
  constexpr double kAgreement = 0.05;
  const double upper_median = sorted[sorted.size() / 2];
  // A few fast parts are luck. It takes an eighth of them to say that the rest are slow.
  const size_t quorum = std::max<size_t>(2, sorted.size() / 8);
  for (size_t end = sorted.size(); end >= quorum; --end) {
    const auto first = static_cast<size_t>(
        std::lower_bound(sorted.begin(), sorted.end(), sorted[end - 1] * (1 - kAgreement)) - sorted.begin());
    if (end - first < quorum) continue;
    const double fastest = middle(sorted, first, end);
    return upper_median <= fastest * (1 - warn_margin) ? fastest : upper_median;
  }
  return upper_median;
}

std::vector<JudgedRate> judge_rates(const RunView& run, std::string_view check, const std::vector<Rate>& rates) {
  const Margins margins = margins_for(run.policy(), check);
  const auto rows = site_rates(run.policy(), check);

  std::map<std::pair<std::string_view, std::string_view>, PeerGroup> groups;
  for (const auto& rate : rates) {
    if (rate.kind.empty()) continue;
    auto& group = groups[{rate.name, rate.kind}];
    group.values.push_back(best_attempt(rate));
    group.nodes.insert(rate.node);
  }
  for (auto& [key, group] : groups) {
    std::sort(group.values.begin(), group.values.end());
    group.reference = peer_reference(group.values, margins.warn);
  }

  std::vector<JudgedRate> all;
  for (const auto& rate : rates) {
    auto& judged = all.emplace_back();
    judged.value = best_attempt(rate);
    choose_fixed_reference(rate, rows, judged);
    const PeerGroup* peers = rate.kind.empty() ? nullptr : &groups.at({rate.name, rate.kind});
    const size_t peer_count = peers != nullptr ? peers->values.size() - 1 : 0;
    if (peer_count > 0) {
      judged.like_its_peers = peers->nodes.size() > 1 && judged.value > peers->reference * (1 - margins.warn);
      if (peers->reference > judged.expected.value_or(0)) {
        judged.expected = peers->reference;
        judged.reference = "peers";
      }
    }
    if (const auto past = own_past(run, check, rate); past > judged.expected) {
      judged.expected = past;
      judged.reference = "history";
    }
    if (judged.expected.value_or(0) <= 0) continue;
    set_status(rate, margins, judged);
    if (judged.status != v1::PASS) judged.evidence = rate_evidence(rate, judged, peer_count);
  }
  return all;
}

v1::Measurement& report_rate(ResultDraft& result, const Rate& rate, const JudgedRate& judged, Finding if_slow) {
  auto& measurement = result.measure(rate.name, judged.value, rate.unit);
  if (judged.expected) measurement.set_expected(*judged.expected);
  measurement.set_reference(judged.reference);
  measurement.set_conditions(rate.conditions);
  if (judged.status == v1::PASS) return measurement;

  if_slow.severity = judged.status;
  if_slow.evidence = judged.evidence;
  if (judged.wants_retest) {
    if_slow.evidence += "; it was not measured a second time";
    if_slow.action = v1::RETEST;
  } else if (judged.like_its_peers) {
    if_slow.fix = "its peers are as slow, so look for a shared setting; " + if_normal(judged.reference);
    if_slow.action = v1::FIX;
  }
  result.find(std::move(if_slow));
  return measurement;
}

}  // namespace muster
