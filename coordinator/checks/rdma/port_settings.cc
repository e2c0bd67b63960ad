// net.rdma_settings: the MTU, GID and firmware of each active port agree with its peers' and with the job.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/text.h"
#include "coordinator/checks/rdma/expected_rdma.h"
#include "coordinator/checks/rdma/gid_choice.h"
#include "coordinator/checks/rdma/job_ports.h"
#include "coordinator/checks/rdma/mtu_mismatch.h"
#include "coordinator/checks/rdma/tally.h"

namespace muster {
namespace {

struct RailSettings {
  Tally<unsigned> mtus;
  size_t routable_ports = 0;
  size_t roce_ports = 0;
};

std::string describe_gid(const v1::Gid* gid) {
  if (gid == nullptr) return "empty";
  return fmt::format("{}{}", gid->type(), gid->gid().starts_with("fe80:") ? ", link-local" : "");
}

// A fabric with no routable address at all is one Ethernet segment, where link-local entries work.
void judge_gid(const RunView& run, const RailPort& each, const RailSettings& rail, ResultDraft& result) {
  const auto& port = *each.port;
  const unsigned index = chosen_gid_index(run, *each.node, port);
  const v1::Gid* chosen = gid_at(port, index);
  const v1::Gid* routable = routable_gid(port);
  const bool is_set = job_gid_index(run, *each.node).has_value();
  if (chosen != nullptr ? is_routable(*chosen) || rail.routable_ports == 0 : port.gids().empty() && !is_set) return;

  // One node has nobody to reach, and without the variable the job's own NCCL may choose better than the node's.
  const bool certain = chosen == nullptr ? is_set : rail.roce_ports > 1 && (is_set || routable == nullptr);
  result.find(
      {.id = "net.rdma_gid",
       .severity = certain ? v1::FAIL : v1::WARN,
       .nodes = {each.node->name()},
       .part = part_of(port),
       .summary = fmt::format("the GID that NCCL would use on {} is not routable", port_name(port)),
       .evidence = fmt::format("{} selects GID index {}, which is {}", is_set ? "NCCL_IB_GID_INDEX" : "the node's NCCL",
                               index, describe_gid(chosen)),
       .fix = routable != nullptr
                  ? fmt::format("set NCCL_IB_GID_INDEX={}, the RoCE v2 entry of the address of {}; NCCL 2.21 and later "
                                "find it when the variable is unset{}",
                                routable->index(), routable->interface(),
                                is_ipv4(*routable) ? "" : " and NCCL_IB_ADDR_FAMILY is AF_INET6")
                  : fmt::format("give the interface of {} an IP address, or leave it out with NCCL_IB_HCA",
                                port.device())});
}

std::vector<unsigned> version_numbers(const std::string& version) {
  std::vector<unsigned> numbers;
  for (const auto& part : split(version, ".")) numbers.push_back(parse_number<unsigned>(part).value_or(0));
  return numbers;
}

// Ordered so that the newer wins a tie.
using Firmware = std::pair<std::vector<unsigned>, std::string>;
Firmware firmware_of(const v1::RdmaPort& port) { return {version_numbers(port.firmware()), port.firmware()}; }

void judge_firmware(const RailPort& each, const v1::ExpectedRdma& row, const Tally<Firmware>& board,
                    ResultDraft& result) {
  const auto& port = *each.port;
  const bool stated = !row.firmware().empty();
  const std::string usual = board.usual().second;
  if (stated ? std::count(row.firmware().begin(), row.firmware().end(), port.firmware()) > 0
             : port.firmware() == usual || port.board().empty()) {
    return;
  }
  const std::string wanted = stated ? printable(join(row.firmware(), " or ")) : usual;
  result.find({.id = "net.rdma_firmware",
               .severity = stated ? v1::FAIL : v1::WARN,
               .nodes = {each.node->name()},
               .part = part_of(port),
               .summary = stated ? "an RDMA adapter has firmware that the policy does not list"
                                 : "an RDMA adapter's firmware differs from that of the others of its model",
               .evidence = fmt::format("{} has {}, not {}", port.device(), port.firmware(), wanted),
               .fix = fmt::format("install firmware {} and reset the adapter", wanted)});
}

void assess_rdma_settings(const RunView& run, Assessment& out) {
  RailPorts all = rail_ports(run);
  std::erase_if(all, [](const RailPort& each) { return !each.active(); });
  skip_nodes_without(run, all, "no active RDMA port", out);
  std::map<std::string, RailSettings> rails;
  std::map<std::string, Tally<Firmware>> boards;
  for (const auto& each : all) {
    auto& rail = rails[each.rail];
    if (each.port->has_mtu()) rail.mtus.add(each.port->mtu());
    rail.roce_ports += is_roce(*each.port) ? 1 : 0;
    rail.routable_ports += routable_gid(*each.port) != nullptr ? 1 : 0;
    boards[each.port->board()].add(firmware_of(*each.port));
  }
  const ExpectedRdma expected(run.policy());
  for (const auto& ports : by_node(all)) {
    auto& result = out.add({ports.front().node->name()});
    result.examined();
    for (const auto& each : ports) {
      const auto& rail = rails.at(each.rail);
      if (each.port->has_mtu()) {
        if (auto mismatch = find_mtu_mismatch(each, each.port->mtu(), rail.mtus)) result.find(std::move(*mismatch));
      }
      if (each.jobs && is_roce(*each.port)) judge_gid(run, each, rail, result);
      judge_firmware(each, expected.of_port(each), boards.at(each.port->board()), result);
    }
  }
}

const CheckRegistration kRdmaSettingsCheck(
    {.id = "net.rdma_settings",
     .purpose = "RDMA ports agree in MTU and firmware, and RoCE's GID is routable",
     .assess = assess_rdma_settings});

}  // namespace
}  // namespace muster
