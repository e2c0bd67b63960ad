// net.verbs: RDMA writes between the ports of each rail, in the pairs that the link search asks for.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/numbers.h"
#include "common/text.h"
#include "coordinator/checks/rdma/pair_trials.h"
#include "coordinator/checks/rdma/verbs_ports.h"
#include "muster/v1/rdma.pb.h"

namespace muster {
namespace {

constexpr std::string_view kVerbsId = "net.verbs";

struct VerbsRail {
  // One for each of the search's ends.
  RailPorts ports;
  LinkSearch search;
  unsigned rounds = 0;
  std::vector<PairTrials> corrupted;
  std::map<size_t, const v1::Trial*> failures;
  std::string first_link_error;
};

void add_verbs_pair(const PairTrials& pair, VerbsRail& rail) {
  rail.rounds = pair.round + 1;
  if (const auto* failed = pair.failed()) {
    const size_t end = pair.ends.at(failed == pair.trials[0] ? 0 : 1);
    rail.failures[end] = failed;
    rail.search.ends[end].usable = false;
    return;
  }
  std::array<v1::VerbsReport, 2> reports;
  for (const size_t side : {0, 1})
    reports.at(side) = result_of<v1::VerbsReport>(*pair.trials.at(side)).value_or(v1::VerbsReport());
  const std::string& error = reports[0].link_error().empty() ? reports[1].link_error() : reports[0].link_error();
  if (!error.empty() && rail.first_link_error.empty()) {
    rail.first_link_error = fmt::format("between {}: {}", join(pair.nodes(), " and "), error);
  }
  const bool corrupted = reports[0].wrong_words() + reports[1].wrong_words() > 0;
  if (corrupted) rail.corrupted.push_back(pair);
  for (const size_t side : {0, 1}) {
    const auto& report = reports.at(side);
    // Wrong data counts as none, so that the search gives both ends other partners.
    const bool arrived = error.empty() && !corrupted && report.seconds() > 0;
    rail.search.flows.push_back({.round = pair.round,
                                 .from = pair.ends.at(side),
                                 .to = pair.ends.at(1 - side),
                                 .rate = arrived ? report.bytes() / report.seconds() / kGiga : 0});
  }
}

std::vector<VerbsRail> verbs_rails(const RunView& run) {
  const TrialsByRail trials(run.trials(kVerbsId));
  std::vector<VerbsRail> rails;
  for (const auto& [name, ports] : active_rdma_rails(probed_ports(run))) {
    if (ports.size() < 2) continue;
    auto& rail = rails.emplace_back(VerbsRail{.ports = ports, .search = {.check = kVerbsId, .rail = name}});
    rail.search.warn_at_most = std::none_of(ports.begin(), ports.end(), [](const RailPort& each) { return each.jobs; });
    for (const auto& port : ports) rail.search.ends.push_back(link_end_of(port));
    for (const auto& pair : trials.pairs_of(rail.search)) add_verbs_pair(pair, rail);
  }
  return rails;
}

// Every node queues its tasks in the same order of rails, so none waits for a partner that waits for it.
Tasks next_verbs(const RunView& run, unsigned round) {
  Tasks tasks;
  for (const auto& rail : verbs_rails(run)) {
    const auto plan = plan_pairs(run, rail.search, rail.rounds);
    const std::chrono::milliseconds measure(run.thorough() ? 180 : (plan.retest ? 80 : 40));
    for (const auto& pair : plan.pairs) {
      Tasks group{make_verbs_task(run, rail.ports[pair.first], measure, round),
                  make_verbs_task(run, rail.ports[pair.second], measure, round)};
      form_group(group, pair_group_name(rail.search.rail, pair));
      tasks.insert(tasks.end(), group.begin(), group.end());
    }
  }
  return tasks;
}

void assess_verbs(const RunView& run, Assessment& out) {
  RailPorts paired;
  for (const auto& rail : verbs_rails(run)) {
    paired.insert(paired.end(), rail.ports.begin(), rail.ports.end());
    if (!rail.search.flows.empty()) report_links(run, rail.search, out);
    report_wrong_data(rail.search, rail.corrupted, out);
    for (const auto& [end, trial] : rail.failures) {
      report_probe_failure(run, rail.ports[end], *trial, out.add({trial->task().node()}, rail.search.ends[end].part));
    }
    if (!rail.first_link_error.empty()) {
      out.remark(fmt::format("RDMA writes failed on the rail {}, first {}.", rail.search.rail, rail.first_link_error));
    }
  }
  skip_nodes_without(run, paired, "no active RDMA port that faces another node's", out);
}

const CheckRegistration kVerbsCheck({.id = kVerbsId,
                                     .purpose = "each RDMA rail carries correct data at full rate, in both directions",
                                     .stage = Stage::kRdmaLinks,
                                     .next = next_verbs,
                                     .assess = assess_verbs});

std::vector<size_t> dead_ends(const VerbsRail& rail) {
  std::map<size_t, double> best;
  for (const auto& flow : rail.search.flows) best[flow.from] = std::max(best[flow.from], flow.rate);
  std::vector<size_t> dead;
  for (const auto& [end, rate] : best) {
    if (rate <= 0) dead.push_back(end);
  }
  return dead;
}

}  // namespace

std::set<std::pair<std::string, const v1::Node*>> dead_rdma_ports(const RunView& run) {
  std::set<std::pair<std::string, const v1::Node*>> dead;
  for (const auto& rail : verbs_rails(run)) {
    for (const size_t end : dead_ends(rail)) dead.emplace(rail.search.rail, rail.search.ends[end].node);
  }
  return dead;
}

std::set<const v1::Node*> nodes_off_a_working_rail(const RunView& run) {
  std::set<const v1::Node*> nodes;
  for (const auto& rail : verbs_rails(run)) {
    if (std::ranges::none_of(rail.search.flows, [](const auto& flow) { return flow.rate > 0; })) continue;
    for (const size_t end : dead_ends(rail)) {
      if (rail.ports[end].jobs) nodes.insert(rail.ports[end].node);
    }
  }
  return nodes;
}

}  // namespace muster
