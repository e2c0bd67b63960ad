// net.rdma_ports: the ports that should be active are. A port that is down is a fault only where the policy, --rails
// or the node's peers say that it should be up: spare and uncabled ports are down on purpose.
#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "common/text.h"
#include "coordinator/checks/net/nccl_settings.h"
#include "coordinator/checks/rdma/expected_rdma.h"
#include "coordinator/checks/rdma/job_ports.h"
#include "coordinator/checks/rdma/link_counters.h"
#include "coordinator/checks/rdma/tally.h"
#include "coordinator/inputs/host_list.h"

namespace muster {
namespace {

size_t ports_in_use(const RailPorts& ports) {
  return std::count_if(ports.begin(), ports.end(), [](const RailPort& each) { return each.in_use(); });
}

bool cannot_be_opened(const RailPort& each) {
  return each.active() && each.port->has_device_file() && !each.port->device_file();
}

size_t gpus_on_bus(const v1::Node& node) {
  return std::max(node.fingerprint().pci_gpus_size(), node.fingerprint().gpus_size());
}

// The nodes that have RDMA adapters and were built alike, as far as their GPUs and processors tell.
struct PortPeers {
  size_t nodes = 0;
  std::map<size_t, size_t> by_ports_in_use;
  Tally<std::string> active_rails;

  static std::string kind_of(const v1::Node& node) {
    return fmt::format("{} {}", gpus_on_bus(node), node.fingerprint().cpu().model());
  }

  size_t with_more_than(size_t ports) const {
    size_t count = 0;
    for (const auto& [in_use, seen] : by_ports_in_use) count += in_use > ports ? seen : 0;
    return count;
  }
  bool most_of_the_others(size_t count) const { return 2 * count > nodes - 1; }
};

// What the nodes of one row of the policy have. Where several all lack the same, the row or the fabric is at fault.
struct PolicyNodes {
  size_t nodes = 0;
  size_t most_active = 0;
  std::set<std::string> names_found;

  void add(const v1::ExpectedRdma& row, const RailPorts& ports) {
    ++nodes;
    most_active = std::max<size_t>(most_active, std::ranges::count_if(ports, &RailPort::active));
    for (const auto& name : row.ports()) {
      const auto has_it = [&](const RailPort& each) { return is_named(*each.port, name); };
      if (std::ranges::any_of(ports, has_it)) names_found.insert(name);
    }
  }
  v1::Action action(bool another_has_it) const { return nodes == 1 || another_has_it ? v1::DRAIN : v1::FIX; }
};

Finding port_down(const RailPort& each, v1::Status severity, const std::string& why) {
  const auto& port = *each.port;
  const bool unmanaged = each.awaits_subnet_manager();
  const bool disabled = port.physical_state() == "Disabled" && !is_roce(port);
  const std::string name = port_name(port);
  return {.id = "net.rdma_port_down",
          .severity = severity,
          .nodes = {each.node->name()},
          .part = part_of(port),
          .summary = fmt::format("RDMA port {} is not active", name),
          .evidence = fmt::format("its state is {} ({}); {}", port.state(), port.physical_state(), why),
          .fix = unmanaged  ? "the link is up and no subnet manager has set it up: start one, or look in its log"
                 : disabled ? fmt::format("enable {} and its switch port, or check its cable", name)
                            : fmt::format("check the cable and switch port of {}", name),
          .action = unmanaged ? v1::FIX : v1::DRAIN};
}

Finding ports_missing(const v1::Node& node, v1::Status severity, v1::Action action, const std::string& evidence) {
  return {
      .id = "net.rdma_port_missing",
      .severity = severity,
      .nodes = {node.name()},
      .summary = "the node lacks an RDMA port that it should have",
      .evidence = evidence,
      .fix = "compare `ibstat` and `lspci` with a healthy node, and look in the kernel log for the adapter's driver",
      .action = action};
}

class NodePortJudge {
 public:
  NodePortJudge(const RunView& run, const v1::Node& node, const RailPorts& ports, ResultDraft& result)
      : run_(run), node_(node), ports_(ports), result_(result) {}

  void against_policy(const v1::ExpectedRdma& row, const PolicyNodes& all) {
    for (const auto& name : row.ports()) {
      const auto named = named_ports(name);
      const v1::Action action = all.action(all.names_found.contains(name));
      if (named.empty()) report(ports_missing(node_, v1::FAIL, action, "the policy lists " + in_quotes(name)));
      if (ports_all_down(named)) report(port_down(named.front(), v1::FAIL, "the policy lists it"));
    }
    const size_t active = std::ranges::count_if(ports_, &RailPort::active);
    const size_t cabled = active + std::ranges::count_if(ports_, &RailPort::awaits_subnet_manager);
    if (active < row.active_ports() && result_.findings().empty()) {
      report(ports_missing(
          node_, v1::FAIL, cabled < row.active_ports() ? all.action(all.most_active > active) : v1::FIX,
          fmt::format("{} active, and the policy expects {}", count_of(active, "port"), row.active_ports())));
    }
  }

  void against_peers(const PortPeers& peers) {
    const size_t better = peers.with_more_than(ports_in_use(ports_));
    const bool short_of_ports = peers.most_of_the_others(better);
    for (const auto& each : ports_) {
      const size_t active = peers.active_rails.count(each.rail);
      if (each.active() || !peers.most_of_the_others(active)) continue;
      if (each.jobs && !short_of_ports) continue;  // cabled differently, to the same effect
      report(port_down(each, each.gravest(), fmt::format("it is active on {}", count_of(active, "like node"))));
    }
    const bool explained = std::any_of(result_.findings().begin(), result_.findings().end(),
                                       [](const Finding& finding) { return finding.severity == v1::FAIL; });
    if (!short_of_ports || explained) return;
    // A list of names may well select less on a node that names its ports differently, and a container be given less.
    const bool chosen =
        names_its_ports(run_, node_) || nccl_shuns_rdma(run_, node_) || std::ranges::any_of(ports_, cannot_be_opened);
    report(ports_missing(node_, v1::FAIL, chosen ? v1::FIX : v1::DRAIN,
                         fmt::format("the job can use {} here, and more on {}", count_of(ports_in_use(ports_), "port"),
                                     count_of(better, "like node"))));
  }

  // What can be said with no peer and no policy.
  void alone() {
    for (const auto& name : run_.inputs().rails()) {
      const auto named = named_ports(name);
      if (!ports_all_down(named)) continue;
      auto finding = port_down(named.front(), v1::FAIL, "--rails names it");
      finding.action = v1::FIX;
      report(finding);
    }
    for (const auto& each : ports_) {
      if (each.jobs && cannot_be_opened(each)) report(no_device_file(each));
      if (each.active()) continue;
      if (each.jobs && each.awaits_subnet_manager() && would_cross_slower_network()) {
        report(port_down(each, v1::FAIL, "it is cabled, and without it the job would cross a slower network"));
      } else if (counter_value(each.port->counters(), "link_downed").value_or(0) > 0) {
        report(port_down(each, v1::WARN, "it has been up since its counters were cleared"));
      } else if (each.jobs && each.awaits_subnet_manager()) {
        report(port_down(each, v1::WARN, "it is cabled"));
      }
    }
  }

 private:
  static bool ports_all_down(const RailPorts& ports) {
    return !ports.empty() &&
           std::none_of(ports.begin(), ports.end(), [](const RailPort& each) { return each.active(); });
  }

  // A lone node's job needs no network.
  bool would_cross_slower_network() const {
    return ports_in_use(ports_) == 0 && run_.nodes().size() > 1 && gpus_on_bus(node_) > 0;
  }

  RailPorts named_ports(const std::string& name) const {
    RailPorts named = ports_;
    std::erase_if(named, [&](const RailPort& each) { return !is_named(*each.port, name); });
    return named;
  }

  Finding no_device_file(const RailPort& each) const {
    const bool has_jobs_mounts = agents_are_jobs_own(run_.inputs());
    return {.id = "net.rdma_no_device_file",
            .severity = has_jobs_mounts ? v1::FAIL : v1::WARN,
            .nodes = {node_.name()},
            .summary = "active RDMA ports cannot be opened, so NCCL would fall back to sockets",
            .evidence = fmt::format("{} has no file under /dev/infiniband", each.port->device()),
            .fix = "give the container /dev/infiniband (--device, or the RDMA device plugin), or load ib_uverbs"};
  }

  // The first reason for each part is the strongest.
  void report(Finding finding) {
    if (reported_.insert(finding.id + finding.part.component).second) result_.find(std::move(finding));
  }

  const RunView& run_;
  const v1::Node& node_;
  const RailPorts& ports_;
  ResultDraft& result_;
  std::set<std::string> reported_;
};

// Each rank picks its transport alone, and one that picks sockets never meets one that picks RDMA.
void find_mixed_transports(const RunView& run, const std::map<const v1::Node*, RailPorts>& ports, Assessment& out) {
  Nodes with;
  Nodes without;
  for (const auto* node : run.nodes()) (ports_in_use(ports.at(node)) > 0 ? with : without).push_back(node);
  if (with.empty() || without.empty()) return;
  const auto has_gpu = [](const v1::Node* node) { return gpus_on_bus(*node) > 0; };
  const bool nccl_meets_it =
      std::any_of(with.begin(), with.end(), has_gpu) && std::any_of(without.begin(), without.end(), has_gpu);
  if (nccl_meets_it) {
    std::erase_if(with, std::not_fn(has_gpu));
    std::erase_if(without, std::not_fn(has_gpu));
  }
  const auto blamed = names_of(without.size() <= with.size() ? without : with);
  out.add(blamed).find(
      {.id = "net.rdma_mixed",
       .severity = nccl_meets_it ? v1::FAIL : v1::WARN,
       .nodes = blamed,
       .summary = "some nodes have an active RDMA port and others have none, so NCCL would hang as it connects",
       .evidence = fmt::format("with RDMA: {}; without: {}", fold_or_count_hosts(names_of(with)),
                               fold_or_count_hosts(names_of(without))),
       .fix = "repair InfiniBand or RoCE where it is missing, or set NCCL_IB_DISABLE=1 on every node"});
}

void assess_rdma_ports(const RunView& run, Assessment& out) {
  const ExpectedRdma expected(run.policy());
  std::map<const v1::Node*, RailPorts> ports;
  for (const auto* node : run.nodes()) ports[node];
  std::map<std::string, PortPeers> peers;
  for (auto& own : by_node(rail_ports(run))) {
    auto& group = peers[PortPeers::kind_of(*own.front().node)];
    ++group.nodes;
    ++group.by_ports_in_use[ports_in_use(own)];
    for (const auto& each : own) {
      if (each.active()) group.active_rails.add(each.rail);
    }
    ports[own.front().node] = own;
  }

  std::map<const v1::ExpectedRdma*, PolicyNodes> by_row;
  for (const auto* node : run.nodes()) {
    for (const auto* row : expected.of_node(*node)) by_row[row].add(*row, ports.at(node));
  }

  Nodes without;
  for (const auto* node : run.nodes()) {
    const RailPorts& own = ports.at(node);
    const auto rows = expected.of_node(*node);
    if (own.empty() && rows.empty()) {
      without.push_back(node);
      continue;
    }
    auto& result = out.add({node->name()});
    NodePortJudge judge(run, *node, own, result);
    for (const auto* row : rows) judge.against_policy(*row, by_row.at(row));
    if (!own.empty()) judge.against_peers(peers.at(PortPeers::kind_of(*node)));
    judge.alone();
    if (ports_in_use(own) == 0) result.skip("the job has no active RDMA port");
    if (ports_in_use(own) > 0) result.measure("ports", static_cast<double>(ports_in_use(own)), "");
  }
  if (!without.empty()) out.add(names_of(without)).skip("no InfiniBand or RoCE device");
  find_mixed_transports(run, ports, out);
}

const CheckRegistration kRdmaPortsCheck({.id = "net.rdma_ports",
                                         .purpose = "the RDMA ports that should be active are",
                                         .assess = assess_rdma_ports});

}  // namespace
}  // namespace muster
