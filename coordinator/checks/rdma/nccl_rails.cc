// nccl.rails: an all-reduce between pairs of nodes on each rail, with one GPU a node. Over all GPUs, NVLink and the
// other rails would hide a slow one.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/numbers.h"
#include "common/text.h"
#include "coordinator/checks/nccl/ranks.h"
#include "coordinator/checks/rdma/nccl_rail_ends.h"
#include "coordinator/checks/rdma/pair_trials.h"

namespace muster {
namespace {

constexpr std::string_view kNcclRailsId = "nccl.rails";

// What the pairs of one rail have shown so far. The maps are by end.
class NcclRailEvidence {
 public:
  NcclRailEvidence(const RunView& run, NcclRail rail, const TrialsByRail& trials) : rail_(std::move(rail)) {
    const auto pairs = trials.pairs_of(rail_.search);
    rounds_ = rounds_of(pairs);
    for (const auto& pair : pairs) pair.failed() != nullptr ? add_failure(pair) : add_result(pair);
    // Over sockets NCCL seldom fills a fast link. The rate is then the processor's, and scatters.
    const double link_rate = rail_.search.ends.front().stated_gbit / 8;
    if (!rail_.rdma && healthy_link_rate(run, rail_.search).value_or(link_rate) < link_rate * 0.6) {
      rail_.search.margins = Margins{.warn = 0.3, .fail = 0.5};
    }
  }

  const NcclRail& rail() const { return rail_; }
  unsigned rounds() const { return rounds_; }

  void report(const RunView& run, Assessment& out) const {
    if (!rail_.search.flows.empty()) report_links(run, rail_.search, out);
    report_wrong_data(rail_.search, corrupted_, out);
    report_transports(out);
    for (const auto& [end, pairs] : failures_) {
      if (!transports_.contains(end)) report_failure(end, pairs, out);
    }
    for (size_t end = 0; end < rail_.ends.size(); ++end) {
      const auto& link = rail_.search.ends[end];
      if (transports_.contains(end) || failures_.contains(end)) continue;
      out.add({link.node->name()}, link.part)
          .skip("left out, for a fault that the network checks found here or in its partners");
    }
  }

 private:
  bool fell_back(const std::string& transport) const {
    return rail_.rdma && transport.find("NET/Socket") != std::string::npos;
  }

  // An error is quick, and is worth one more partner. A hang would cost its deadline again.
  void add_failure(const PairTrials& pair) {
    const auto kind = pair.failed()->outcome().failure().kind();
    for (const size_t side : {0, 1}) {
      const size_t end = pair.ends.at(side);
      failures_[end].push_back(pair);
      const bool lacks_nccl = kind == v1::Failure::UNAVAILABLE && pair.failed() == pair.trials.at(side);
      if (lacks_nccl || kind == v1::Failure::DEADLINE || failures_[end].size() > 1)
        rail_.search.ends[end].usable = false;
    }
  }

  void add_result(const PairTrials& pair) {
    double rate = 0;
    double wrong = 0;
    bool on_the_rail = true;
    for (const size_t side : {0, 1}) {
      const auto report = result_of<v1::AllReduceReport>(*pair.trials.at(side)).value_or(v1::AllReduceReport());
      transports_[pair.ends.at(side)] = report.transport();
      if (fell_back(report.transport())) on_the_rail = rail_.search.ends[pair.ends.at(side)].usable = false;
      for (const auto& sample : report.samples()) {
        if (sample.seconds() > 0) rate = sample.bytes() / sample.seconds() / kGiga;  // with two ranks, busbw
        wrong += sample.wrong_elements();
      }
    }
    if (wrong > 0) corrupted_.push_back(pair);
    if (!on_the_rail) return;
    for (const size_t side : {0, 1}) {
      rail_.search.flows.push_back(
          {.round = pair.round, .from = pair.ends.at(side), .to = pair.ends.at(1 - side), .rate = rate});
    }
  }

  void report_transports(Assessment& out) const {
    std::map<std::string, std::vector<std::string>> nodes_by_transport;
    for (const auto& [end, transport] : transports_)
      nodes_by_transport[transport].push_back(rail_.search.ends[end].node->name());
    for (const auto& [transport, nodes] : nodes_by_transport) {
      auto& result = out.add(nodes, {.component = rail_.search.rail});
      if (transport.empty()) {
        result.skip("NCCL's log does not name its transport");
        continue;
      }
      result.examined();
      result.note("NCCL chose " + transport);
      if (!fell_back(transport)) continue;
      result.find({.id = "nccl.socket_fallback",
                   .nodes = nodes,
                   .summary = "NCCL fell back from RDMA to sockets without an error",
                   .evidence = fmt::format("on the RDMA rail {} it chose {}", rail_.search.rail, transport),
                   .fix = "give the job libibverbs, its providers and /dev/infiniband; if sockets are meant, set "
                          "NCCL_IB_DISABLE=1"});
    }
  }

  // Settings fail in the same way as hardware does, so this never drains.
  void report_failure(size_t end, const std::vector<PairTrials>& pairs, Assessment& out) const {
    const LinkEnd& link = rail_.search.ends[end];
    auto& result = out.add({link.node->name()}, link.part);
    const v1::Trial& failed = *pairs.back().failed();
    const auto kind = failed.outcome().failure().kind();
    std::set<std::string> working_partners;
    for (const auto& pair : pairs) {
      const size_t partner = pair.ends[0] == end ? pair.ends[1] : pair.ends[0];
      if (transports_.contains(partner)) working_partners.insert(rail_.search.ends[partner].node->name());
    }
    if (kind == v1::Failure::CALL_FAILED && working_partners.size() > 1) {
      result.find({.id = "nccl.rail_failed",
                   .severity = rail_.search.warn_at_most ? v1::WARN : v1::FAIL,
                   .nodes = {link.node->name()},
                   .summary = fmt::format("NCCL does not work over {}", link.part.component),
                   .evidence = fmt::format("it failed with {}, which work with others: {}",
                                           join(working_partners, " and "), describe(failed.outcome().failure())),
                   .fix = "compare this node's NCCL, drivers and network settings with its partners'",
                   .explained_by = {"net."}});
    } else if (failed.task().node() == link.node->name()) {
      result.task_failed(failed);
    } else {
      result.not_measured("NCCL failed on its partner, " + failed.task().node());
    }
  }

  NcclRail rail_;
  unsigned rounds_ = 0;
  std::map<size_t, std::string> transports_;
  std::map<size_t, std::vector<PairTrials>> failures_;
  std::vector<PairTrials> corrupted_;
};

std::vector<NcclRailEvidence> nccl_rail_evidence(const RunView& run) {
  const TrialsByRail trials(run.trials(kNcclRailsId));
  std::vector<NcclRailEvidence> evidence;
  for (auto& rail : nccl_rails(run, kNcclRailsId)) evidence.emplace_back(run, std::move(rail), trials);
  return evidence;
}

Tasks nccl_pair_tasks(const RunView& run, const NcclRail& rail, const Pair& pair, bool retest, unsigned round) {
  const std::array ends{&rail.ends[pair.first], &rail.ends[pair.second]};
  v1::AllReducePlan plan;
  plan.add_precisions(v1::FP32);
  // On a shared GPU each step waits for a time slice, and only a long message hides that.
  const unsigned quick_ms = retest ? 300 : 150;
  plan.set_measure_ms(ends[0]->gpu.shared ? 1500 : (run.thorough() ? 600 : quick_ms));
  plan.set_max_mib(256);
  plan.set_seed(seed_for(run, kNcclRailsId, round));
  Tasks tasks = make_nccl_allreduce(run, {ends[0]->gpu, ends[1]->gpu}, plan, pair_group_name(rail.search.rail, pair));
  fit_to_part_of_job(run, tasks);
  for (const size_t side : {0, 1}) {
    auto& task = tasks.at(side);
    for (const auto& [name, value] : ends.at(side)->variables) set_variable(task, name, value);
    // NVLink between nodes, or memory shared with another container, would go around the rail.
    set_variable(task, "NCCL_P2P_DISABLE", "1");
    set_variable(task, "NCCL_SHM_DISABLE", "1");
    set_variable(task, "NCCL_MNNVL_ENABLE", "0");
    // By default NCCL gives a dead path 30 to 60 s, and the deadline would come before its error.
    set_variable(task, "NCCL_IB_TIMEOUT", "17");
    set_variable(task, "NCCL_IB_RETRY_CNT", "7");
    set_variable(task, "NCCL_IB_MQP_RETRY_CNT", "3");
    task.set_retire_worker(ends.at(side)->gpu.gpu->compute_mode() == v1::Gpu::EXCLUSIVE);
  }
  return tasks;
}

// Rails run side by side, but for those that need the same GPU, which take turns.
Tasks next_nccl_rails(const RunView& run, unsigned round) {
  Tasks tasks;
  std::set<std::string> busy;
  for (const auto& evidence : nccl_rail_evidence(run)) {
    const NcclRail& rail = evidence.rail();
    if (std::any_of(rail.ends.begin(), rail.ends.end(), [&](const auto& end) { return busy.contains(end.gpu.uuid); }))
      continue;
    const auto plan = plan_pairs(run, rail.search, evidence.rounds());
    for (const auto& pair : plan.pairs) {
      for (auto& task : nccl_pair_tasks(run, rail, pair, plan.retest, round)) {
        busy.insert(task.gpus(0));
        tasks.push_back(std::move(task));
      }
    }
  }
  return tasks;
}

void assess_nccl_rails(const RunView& run, Assessment& out) {
  const auto rails = nccl_rail_evidence(run);
  for (const auto& evidence : rails) evidence.report(run, out);
  if (!rails.empty()) return;
  out.add(names_of(run.nodes()))
      .skip(gpu_targets(run).empty() ? "no GPU to test" : "no network joins two nodes with GPUs");
}

const CheckRegistration kNcclRailsCheck({.id = kNcclRailsId,
                                         .purpose = "NCCL uses each rail, with the right transport and at full rate",
                                         .stage = Stage::kNcclLinks,
                                         .needs = "gpu.inventory",
                                         .next = next_nccl_rails,
                                         .assess = assess_nccl_rails});

}  // namespace
}  // namespace muster
