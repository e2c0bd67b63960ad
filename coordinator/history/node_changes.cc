#include "coordinator/history/node_changes.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.h"
#include "coordinator/checks/env/traits.h"
#include "coordinator/checks/gpu/availability.h"
#include "muster/v1/software.pb.h"

namespace muster {
namespace {

using KeptTraits = google::protobuf::Map<std::string, std::string>;

// Nodes are not compared by their parts' identities and links, but a node is with its past.
void add_parts(const v1::Fingerprint& facts, Traits& traits) {
  for (const auto& gpu : facts.gpus()) {
    if (!gpu.uuid().empty()) traits[fmt::format("GPU {}", gpu.index())] = gpu.uuid();
  }
  for (const auto& port : facts.rdma_ports()) {
    traits[fmt::format("port {}:{}", port.device(), port.port())] =
        fmt::format("{}, {} Gb/s, {}", port.state(), port.rate_gbit(), port.guid());
  }
  for (const auto& link : facts.interfaces()) {
    if (link.loopback() || !(link.physical() || link.default_route())) continue;
    const std::string speed =
        link.physical() && link.has_speed_mbit() ? fmt::format(", {} Mb/s", link.speed_mbit()) : "";
    traits["interface " + link.name()] = link.up() ? fmt::format("MTU {}{}", link.mtu(), speed) : "down";
  }
}

// A listing that Muster's own deadline or worker spoiled says nothing of them. A hung driver does.
bool gpus_were_asked(const NodeRun& own) {
  const auto& failed = own.run.remembered(failed_gpu_listings);
  const auto listing = failed.find(own.node.name());
  return listing == failed.end() || listing->second->outcome().stalls() > 1;
}

Traits machine_traits(const NodeRun& own) {
  v1::Node bare;
  *bare.mutable_fingerprint() = own.node.fingerprint();
  bare.mutable_fingerprint()->clear_software_id();
  Traits traits = traits_of(own.run, bare);
  // The limits and GPUs of an agent that a user or a job started are theirs, and not the node's.
  if (agents_are_jobs_own(own.record.inputs())) {
    traits.erase("locked-memory limit");
  } else if (gpus_were_asked(own)) {
    const auto works = [](const v1::Gpu& gpu) { return gpu.error().empty(); };
    traits["number of working GPUs"] = std::to_string(std::ranges::count_if(own.node.fingerprint().gpus(), works));
  }
  add_parts(own.node.fingerprint(), traits);
  return traits;
}

Traits job_traits(const NodeRun& own, const Traits& of_machine) {
  Traits traits = traits_of(own.run, own.node);
  std::erase_if(traits, [&](const auto& trait) {
    return trait.first.starts_with("variable ") || trait.first == "locked-memory limit" ||
           value_in(of_machine, trait.first) == trait.second;
  });
  return traits;
}

// A trait that one side lacks was not read there, which is no change.
void list_changes(const KeptTraits& kept, const Traits& now, v1::NodeEvent& event) {
  std::vector<Traits> sides{Traits(kept.begin(), kept.end()), now};
  even_out(sides);
  for (const auto& name : names_in(sides)) {
    const std::string before = value_in(sides[0], name);
    const std::string after = value_in(sides[1], name);
    if (before.empty() || after.empty() || before == after) continue;
    auto& change = *event.add_changes();
    change.set_trait(printable(name));
    change.set_before(printable(before));
    change.set_after(printable(after));
  }
}

void note_job_changes(const NodeRun& own, const Traits& of_machine, v1::KeptNode& kept, v1::NodeEvent& event) {
  const v1::Software* software = own.run.software(own.node);
  if (software == nullptr || software->python().packages().empty()) return;
  const Traits now = job_traits(own, of_machine);
  if (software->python().path() == kept.interpreter()) list_changes(kept.job_traits(), now, event);
  kept.set_interpreter(software->python().path());
  *kept.mutable_job_traits() = KeptTraits(now.begin(), now.end());
}

}  // namespace

void note_changes(const NodeRun& own, v1::KeptNode& kept, v1::NodeEvent& event) {
  const auto& facts = own.node.fingerprint();
  if (!facts.has_os()) return;
  event.set_rebooted(!kept.boot_id().empty() && kept.boot_id() != facts.os().boot_id());
  kept.set_boot_id(facts.os().boot_id());
  if (!facts.gpus().empty() || event.rebooted()) kept.clear_gpu_uuids();
  for (const auto& gpu : facts.gpus()) (*kept.mutable_gpu_uuids())[gpu.index()] = gpu.uuid();

  const Traits of_machine = machine_traits(own);
  list_changes(kept.machine_traits(), of_machine, event);
  for (const auto& [name, value] : of_machine) (*kept.mutable_machine_traits())[name] = value;
  note_job_changes(own, of_machine, kept, event);

  if (!event.rebooted() && event.changes().empty()) return;
  const std::string why = event.rebooted() ? "the node has rebooted" : event.changes(0).trait() + " has changed";
  for (auto& each : *kept.mutable_verdicts()) {
    if (each.verdict().expired().empty()) each.mutable_verdict()->set_expired(why);
  }
}

}  // namespace muster
