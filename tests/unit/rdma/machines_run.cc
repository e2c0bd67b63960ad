#include "tests/unit/rdma/machines_run.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.h"
#include "muster/v1/nccl.pb.h"
#include "muster/v1/rdma.pb.h"

namespace muster {

void MachinesRun::build(int nodes, int rails) {
  for (int node = 0; node < nodes; ++node) machines_.emplace_back().add_rails(rails);
}

void MachinesRun::set_variable(const std::string& name, const std::string& value) {
  auto& variables = *inputs_.mutable_env();
  const auto old =
      std::find_if(variables.begin(), variables.end(), [&](const auto& each) { return each.name() == name; });
  auto& variable = old != variables.end() ? *old : *variables.Add();
  variable.set_name(name);
  variable.set_value(value);
}

v1::Node MachinesRun::node_of(int index) const {
  const auto read = machines_.at(index).read();
  const auto& places = read.gpu_direct().gpus();
  v1::Node node = fake_node(index, places.size());
  auto& facts = *node.mutable_fingerprint();
  facts.MergeFrom(read);
  for (int gpu = 0; gpu < places.size(); ++gpu) {
    facts.mutable_gpus(gpu)->set_model("NVIDIA L40S");
    facts.mutable_gpus(gpu)->set_pci_address(places[gpu].address());
    facts.mutable_pci_gpus(gpu)->set_pci_address(places[gpu].address());
  }
  if (adjust_) adjust_(index, facts);
  return node;
}

std::vector<std::string> MachinesRun::run(const std::string& check) {
  std::vector<v1::Node> nodes;
  for (int index = 0; index < std::ssize(machines_); ++index) nodes.push_back(node_of(index));
  if (load_) load_();
  FakeFleet fleet(nodes);
  fleet.inputs().MergeFrom(inputs_);
  const auto reread = [&](const auto& /*spec*/, const v1::Task& task) {
    return succeeded(machines_.at(std::stoi(task.node().substr(1))).read());
  };
  const auto ask_test = [&](const auto& /*spec*/, const v1::Task& task) {
    std::vector<const v1::Task*> group;
    for (const auto* trial : fleet.current_round()) {
      if (trial->task().group().name() == task.group().name()) group.push_back(&trial->task());
    }
    return answer_(task, group);
  };
  fleet.answer<v1::ReadRdmaPortsTask>(reread);
  fleet.answer<v1::ReadEthernetPortsTask>(reread);
  fleet.answer<v1::ReadLockLimitTask>(ask_test);
  fleet.answer<v1::VerbsTask>(ask_test);
  fleet.answer<v1::NcclAllReduceTask>(ask_test);
  record_ = fleet.check({check});
  check_ = check;

  std::vector<std::string> findings;
  for (const auto& each : record_.findings()) {
    findings.emplace_back(trim(fmt::format("{} {} {} {} {}", each.id(), v1::Status_Name(each.severity()),
                                           v1::Action_Name(each.action()), join(each.nodes(), ","), each.component())));
  }
  return findings;
}

bool MachinesRun::all_results_are(v1::Status status) const {
  std::vector<int> statuses;
  for (const auto& result : record_.results()) {
    if (result.check() == check_) statuses.push_back(result.status());
  }
  return !statuses.empty() && std::count(statuses.begin(), statuses.end(), status) == std::ssize(statuses);
}

}  // namespace muster
