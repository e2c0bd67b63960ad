// net.rdma_rates: each active port, and its adapter's PCIe link, trained to the rate of its like.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/text.h"
#include "coordinator/checks/rdma/expected_rdma.h"
#include "coordinator/checks/rdma/job_ports.h"
#include "coordinator/checks/rdma/tally.h"

namespace muster {
namespace {

struct UsualValue {
  double value;
  std::string source;
  // False where it may differ by design: its fellows may serve another network, or too many are like it.
  bool certain;
};

// What ports of one board usually have: those on the same rail of other nodes or, on a lone node, its others.
class UsualOfLikePorts {
 public:
  void add(const RailPort& each, double value) {
    on_rail_[rail_key(each)].add(value);
    on_node_[node_key(each)].add(value);
  }

  UsualValue of(const RailPort& each, double value) const {
    if (const auto& rail = on_rail_.at(rail_key(each)); rail.total() > 1) {
      return {rail.usual(), "the same port of other nodes", rail.count(value) <= std::max<size_t>(1, rail.total() / 4)};
    }
    return {on_node_.at(node_key(each)).usual(), "the node's other ports of this model", !each.gpu.empty()};
  }

  bool is_same_on_all_nodes(const RailPort& each) const {
    const auto& rail = on_rail_.at(rail_key(each));
    return rail.total() > 1 && rail.unanimous();
  }

 private:
  static std::string rail_key(const RailPort& each) {
    return fmt::format("{}/{}/{}", each.port->board(), each.rail, each.node->fingerprint().cpu().model());
  }
  static std::string node_key(const RailPort& each) {
    return fmt::format("{}/{}/{}/{}", each.node->name(), each.port->board(), each.port->link_layer(), each.jobs);
  }

  std::map<std::string, Tally<double>> on_rail_;
  std::map<std::string, Tally<double>> on_node_;
};

void judge_port_rate(const RailPort& each, const UsualOfLikePorts& rates, const v1::ExpectedRdma& row,
                     ResultDraft& result) {
  const auto& port = *each.port;
  const bool from_policy = row.has_rate_gbit();
  const auto usual = from_policy ? UsualValue{row.rate_gbit(), "the policy", true} : rates.of(each, port.rate_gbit());
  const bool low = port.rate_gbit() < usual.value;
  const bool one_lane = !is_roce(port) && port.width_and_speed().starts_with("1X ") && !from_policy;
  if (!low && !one_lane) return;
  result.find(
      {.id = "net.rdma_port_slow",
       .severity = from_policy ? v1::FAIL : (low && usual.certain ? each.gravest() : v1::WARN),
       .nodes = {each.node->name()},
       .part = part_of(port),
       .summary = fmt::format("{} has trained to a lower rate than it should", port_name(port)),
       .evidence = fmt::format("{} Gbit/s ({}), {}", port.rate_gbit(), port.width_and_speed(),
                               low ? fmt::format("against {} from {}", usual.value, usual.source) : "on one lane"),
       .fix = fmt::format("reseat or replace the cable of {}, and check its switch port's speed", port_name(port)),
       .action = rates.is_same_on_all_nodes(each) ? v1::FIX : v1::DRAIN});
}

void judge_adapter_link(const RailPort& each, double gbit, const UsualValue& usual, ResultDraft& result) {
  const auto& port = *each.port;
  if (gbit >= usual.value || gbit >= port.rate_gbit()) return;
  result.find(
      {.id = "net.rdma_pcie_slow",
       .severity = usual.certain ? each.gravest() : v1::WARN,
       .nodes = {each.node->name()},
       .part = part_of(port),
       .summary = fmt::format("the PCIe link of {} is too slow for its port", port.device()),
       .evidence = fmt::format("x{} at {} GT/s carries about {} Gbit/s, against {} from {}", port.pci().link_width(),
                               port.pci().link_gt_per_s(), rounded(gbit), rounded(usual.value), usual.source),
       .fix = fmt::format("reseat {} and its riser, and check the slot's settings in the firmware", port.device()),
       .action = v1::DRAIN});
}

void assess_rdma_rates(const RunView& run, Assessment& out) {
  RailPorts all = rail_ports(run);
  std::erase_if(all, [](const RailPort& each) { return !each.active() || each.port->rate_gbit() <= 0; });
  skip_nodes_without(run, all, "no active RDMA port", out);
  UsualOfLikePorts rates;
  UsualOfLikePorts links;
  for (const auto& each : all) {
    rates.add(each, each.port->rate_gbit());
    if (const auto gbit = pcie_gbit(*each.port)) links.add(each, *gbit);
  }
  const ExpectedRdma expected(run.policy());
  for (const auto& ports : by_node(all)) {
    auto& result = out.add({ports.front().node->name()});
    double total_gbit = 0;
    double pcie_total_gbit = 0;
    for (const auto& each : ports) {
      judge_port_rate(each, rates, expected.of_port(each), result);
      if (const auto gbit = pcie_gbit(*each.port)) judge_adapter_link(each, *gbit, links.of(each, *gbit), result);
      total_gbit += each.jobs ? each.port->rate_gbit() : 0;
      pcie_total_gbit += each.jobs ? pcie_gbit(*each.port).value_or(0) : 0;
    }
    result.measure("port_rates", total_gbit, "Gbit/s");
    if (pcie_total_gbit > 0) result.measure("pcie_rates", pcie_total_gbit, "Gbit/s");
  }
}

const CheckRegistration kRdmaRatesCheck({.id = "net.rdma_rates",
                                         .purpose = "RDMA ports and their PCIe links have trained to their full rate",
                                         .assess = assess_rdma_rates});

}  // namespace
}  // namespace muster
