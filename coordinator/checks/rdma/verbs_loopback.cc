// net.verbs_loopback: each adapter writes to itself. That tests the adapter and its PCIe link with no cable, switch
// or partner, so a fault needs no search.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/numbers.h"
#include "coordinator/checks/rates.h"
#include "coordinator/checks/rdma/mtu_mismatch.h"
#include "coordinator/checks/rdma/verbs_ports.h"
#include "muster/v1/rdma.pb.h"

namespace muster {
namespace {

constexpr std::string_view kLoopbackId = "net.verbs_loopback";

struct Loopback {
  RailPort port;
  const v1::Trial* last = nullptr;
  unsigned attempts = 0;
  // Of all attempts together.
  v1::VerbsReport report;
  Rate rate;
  JudgedRate judged;

  bool measured() const { return !rate.attempts.empty(); }
};

Rate loopback_rate(const RailPort& each) {
  const auto& port = *each.port;
  return {.node = each.node->name(),
          .name = "bandwidth",
          .unit = "GB/s",
          .kind = fmt::format("{} {} {} {} {}", port.board(), port.rate_gbit(), pcie_gbit(port).value_or(0), each.jobs,
                              each.node->fingerprint().cpu().model()),
          .warn_at_most = !each.jobs,
          .component = port_name(port),
          .conditions = fmt::format("{}, {} Gb/s, {}", port.board(), port.rate_gbit(), port.guid())};
}

void add_attempt(const v1::Trial& trial, Loopback& loopback) {
  loopback.last = &trial;
  ++loopback.attempts;
  auto report = result_of<v1::VerbsReport>(trial);
  if (!report) return;
  report->set_wrong_words(report->wrong_words() + loopback.report.wrong_words());
  loopback.report.MergeFrom(*report);
  if (report->link_error().empty() && report->seconds() > 0) {
    loopback.rate.attempts.push_back(report->bytes() / report->seconds() / kGiga);
  }
}

// A rate that has no peer is held against the port's. The data crosses the PCIe link twice and no wire, so that
// is a rough guide, and earns a WARN at most.
void judge_loopbacks(const RunView& run, std::vector<Loopback>& loopbacks) {
  std::vector<Rate> rates;
  for (const auto& each : loopbacks) {
    if (each.measured()) rates.push_back(each.rate);
  }
  const auto by_peers = judge_rates(run, kLoopbackId, rates);
  size_t index = 0;
  for (const auto& each : loopbacks) {
    if (!each.measured()) continue;
    rates[index].specification = healthy_port_rate(each.port);
    rates[index].specification_name = "port's rate";
    rates[index++].warn_at_most = true;
  }
  const auto by_port = judge_rates(run, kLoopbackId, rates);
  index = 0;
  for (auto& each : loopbacks) {
    if (!each.measured()) continue;
    each.judged = by_peers[index].status == v1::PASS ? by_port[index] : by_peers[index];
    ++index;
  }
}

std::vector<Loopback> loopbacks_of(const RunView& run) {
  std::map<std::string, Trials> trials;
  for (const auto* trial : run.trials(kLoopbackId)) {
    const auto spec = spec_of<v1::VerbsTask>(*trial).value_or(v1::VerbsTask());
    trials[fmt::format("{} {}:{}", trial->task().node(), spec.device(), spec.port())].push_back(trial);
  }
  std::vector<Loopback> loopbacks;
  for (const auto& port : probed_ports(run)) {
    auto& loopback = loopbacks.emplace_back(Loopback{.port = port, .rate = loopback_rate(port)});
    for (const auto* trial : trials[port.node->name() + " " + port_name(*port.port)]) add_attempt(*trial, loopback);
  }
  judge_loopbacks(run, loopbacks);
  return loopbacks;
}

Tasks next_loopback(const RunView& run, unsigned round) {
  if (round > 1) return {};
  const std::chrono::milliseconds measure(run.thorough() ? 600 : 60 + 120 * round);
  Tasks tasks;
  for (const auto& each : loopbacks_of(run)) {
    const bool wanted = round == 0 || (each.measured() ? each.judged.wants_retest : !each.report.link_error().empty());
    if (wanted && !each.port.node->has_absence()) tasks.push_back(make_verbs_task(run, each.port, measure, round));
  }
  return tasks;
}

Finding adapter_fault(const RailPort& port, Finding finding) {
  finding.nodes = {port.node->name()};
  if (finding.severity == v1::FAIL) finding.severity = port.gravest();
  finding.fix = fmt::format("look for {} in the kernel log, check its PCIe link and cooling, then reseat or replace it",
                            port.port->device());
  finding.action = v1::DRAIN;
  return finding;
}

void report_broken_loopback(const Loopback& each, bool others_work, ResultDraft& result) {
  auto finding = adapter_fault(each.port, {.id = "net.rdma_loopback_failed",
                                           .summary = port_name(*each.port.port) + " cannot write to itself",
                                           .evidence = each.report.link_error()});
  if (!others_work || each.attempts < 2) {
    finding.severity = each.port.jobs ? v1::ERROR : v1::WARN;
    finding.fix =
        "no other port was seen to work, so check the partition key (NCCL_IB_PKEY) and whether loopback is allowed";
    finding.action = v1::FIX;
  }
  result.find(std::move(finding));
}

void assess_loopback(const RunView& run, Assessment& out) {
  const auto loopbacks = loopbacks_of(run);
  skip_nodes_without(run, probed_ports(run), "no active RDMA port of its own", out);
  const bool any_works =
      std::any_of(loopbacks.begin(), loopbacks.end(), [](const Loopback& each) { return each.measured(); });
  std::map<std::string, Tally<unsigned>> mtus;
  for (const auto& each : loopbacks) {
    if (each.report.mtu() > 0) mtus[each.port.rail].add(each.report.mtu());
  }
  for (const auto& each : loopbacks) {
    if (each.last == nullptr) continue;
    const std::string name = port_name(*each.port.port);
    auto& result = out.add({each.port.node->name()}, part_of(*each.port.port));
    if (each.measured()) {
      report_rate(result, each.rate, each.judged,
                  adapter_fault(each.port, {.id = "net.rdma_loopback_slow", .summary = name + " is slow in loopback"}));
    } else if (each.report.link_error().empty()) {
      report_probe_failure(run, each.port, *each.last, result);
    } else {
      report_broken_loopback(each, any_works, result);
    }
    if (each.report.wrong_words() > 0) {
      result.find(
          adapter_fault(each.port, {.id = "net.wrong_data",
                                    .summary = name + " changes the data that it writes to itself",
                                    .evidence = fmt::format("{:.0f} words were wrong", each.report.wrong_words())}));
    }
    if (each.report.mtu() == 0 || each.port.port->has_mtu()) continue;
    if (auto mismatch = find_mtu_mismatch(each.port, each.report.mtu(), mtus.at(each.port.rail)))
      result.find(std::move(*mismatch));
  }
}

const CheckRegistration kLoopbackCheck({.id = kLoopbackId,
                                        .purpose = "each RDMA adapter moves correct data at full rate to itself",
                                        .stage = Stage::kBeforeNetwork,
                                        .next = next_loopback,
                                        .assess = assess_loopback});

}  // namespace
}  // namespace muster
