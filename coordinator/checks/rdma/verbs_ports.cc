#include "coordinator/checks/rdma/verbs_ports.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.h"
#include "coordinator/checks/net/nccl_settings.h"
#include "coordinator/checks/rdma/gid_choice.h"
#include "muster/v1/rdma.pb.h"

namespace muster {
namespace {

// The probe tests the link, so it does not follow a wrong NCCL_IB_GID_INDEX. net.rdma_settings reports that.
unsigned working_gid_index(const RunView& run, const v1::Node& node, const v1::RdmaPort& port) {
  if (port.gids().empty()) return 0;
  const auto* chosen = gid_at(port, chosen_gid_index(run, node, port));
  if (chosen != nullptr && is_routable(*chosen)) return chosen->index();
  const auto* routable = routable_gid(port);
  return routable != nullptr ? routable->index() : port.gids(0).index();
}

RailPorts find_probed_ports(const RunView& run) {
  RailPorts ports = rail_ports(run);
  std::set<std::string> routed_rails;
  for (const auto& each : ports) {
    if (routable_gid(*each.port) != nullptr) routed_rails.insert(each.rail);
  }
  RailPorts probed;
  std::set<std::string> seen;
  for (const auto& each : ports) {
    const auto& port = *each.port;
    const bool addressed =
        !is_roce(port) || (routed_rails.contains(each.rail) ? routable_gid(port) != nullptr : !port.gids().empty());
    if (each.active() && addressed &&
        seen.insert(fmt::format("{} {} {}", machine_of(*each.node), port.guid(), port_name(port))).second) {
      probed.push_back(each);
    }
  }
  return probed;
}

}  // namespace

RailPorts probed_ports(const RunView& run) { return run.remembered(find_probed_ports); }

v1::Task make_verbs_task(const RunView& run, const RailPort& port, std::chrono::milliseconds measure, unsigned round) {
  constexpr std::chrono::seconds kSetUpAndTimeOuts(15);
  const auto setting = [&](std::string_view name) {
    return static_cast<uint8_t>(std::max<int64_t>(nccl_number(run, *port.node, name).value_or(0), 0));
  };
  v1::VerbsTask spec;
  spec.set_device(port.port->device());
  spec.set_port(port.port->port());
  spec.set_gid_index(working_gid_index(run, *port.node, *port.port));
  spec.set_traffic_class(setting("NCCL_IB_TC"));
  spec.set_service_level(setting("NCCL_IB_SL") % 16);
  spec.set_pkey_index(setting("NCCL_IB_PKEY"));
  spec.set_measure_ms(measure.count());
  spec.set_seed(seed_for(run, "verbs " + port.rail, round));
  return make_task(port.node->name(), spec, kSetUpAndTimeOuts + 2 * measure);
}

// Plain Ethernet adapters offer RoCE too, and a node that never uses it need not have the library.
void report_probe_failure(const RunView& run, const RailPort& port, const v1::Trial& trial, ResultDraft& result) {
  const auto& failure = trial.outcome().failure();
  const bool asked_for = names_its_ports(run, *port.node);
  if (!port.jobs) {
    result.skip("not one of the job's ports, and " + describe(failure));
  } else if (failure.kind() != v1::Failure::UNAVAILABLE || asked_for) {
    result.task_failed(trial);
  } else {
    result.find({.id = "net.verbs_unavailable",
                 .severity = v1::WARN,
                 .nodes = {port.node->name()},
                 .part = {.component = "RDMA"},
                 .summary = "the node has active RDMA ports that no program can use, and they were not measured",
                 .evidence = failure.message(),
                 .fix = "install rdma-core and its providers, and load ib_uverbs; if the job is meant to use sockets, "
                        "set NCCL_IB_DISABLE=1"});
  }
}

LinkEnd link_end_of(const RailPort& port) {
  return {.node = port.node,
          .part = part_of(*port.port),
          .stated_gbit = port.port->rate_gbit(),
          .make = port.port->board(),
          .specification = healthy_port_rate(port)};
}

}  // namespace muster
