#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "muster/v1/record.pb.h"

namespace muster {

namespace v1 {
class Software;
}

using Nodes = std::vector<const v1::Node*>;
using Trials = std::vector<const v1::Trial*>;

// A record's inputs and evidence, indexed for the checks. The record must outlive it, unchanged.
class RunView {
 public:
  explicit RunView(const v1::Record& record);

  const v1::Inputs& inputs() const { return record_.inputs(); }
  const v1::Policy& policy() const { return inputs().policy(); }
  // True at `standard`, and at `soak`, which begins with it.
  bool thorough() const { return inputs().level() >= v1::STANDARD; }
  bool selected(std::string_view check) const;
  std::optional<std::string> job_variable(std::string_view name) const;

  // Those with a fingerprint, in the order given: the nodes to assess.
  const Nodes& nodes() const { return nodes_; }
  // Those of them that still answer: the nodes to give tasks to.
  const Nodes& live_nodes() const { return live_nodes_; }
  // All that were named, with or without an agent.
  const google::protobuf::RepeatedPtrField<v1::Node>& named_nodes() const { return record_.nodes(); }
  // Throws InputError when a damaged record lacks it.
  const v1::Node& node(const std::string& name) const;
  // Null when it was not read: its trial under kFingerprintStep says why. Equal inventories are one object.
  const v1::Software* software(const v1::Node& node) const;

  // In the order in which the tasks were planned. The fingerprint's are under kFingerprintStep.
  const Trials& trials(std::string_view check) const;
  const Trials& soak_trials(std::string_view check) const;
  // The number of soak windows that have ended.
  unsigned soak_windows() const { return soak_windows_; }

  // What `derive` gives for this view, worked out once. It is for what many checks ask, on clusters of thousands.
  template <typename Value>
  const Value& remembered(Value (*derive)(const RunView&)) const {
    auto& kept = remembered_[reinterpret_cast<const void*>(derive)];
    if (!kept) kept = std::make_shared<Value>(derive(*this));
    return *static_cast<const Value*>(kept.get());
  }

 private:
  using Inventories = std::map<std::string, std::shared_ptr<const v1::Software>>;
  static Inventories unpack_software(const RunView& run);

  const v1::Record& record_;
  Nodes nodes_;
  Nodes live_nodes_;
  std::unordered_map<std::string_view, const v1::Node*> by_name_;
  std::map<std::string_view, Trials> trials_;
  std::map<std::string_view, Trials> soak_trials_;
  mutable std::map<const void*, std::shared_ptr<const void>> remembered_;
  Trials none_;
  unsigned soak_windows_ = 0;
};

inline constexpr std::string_view kFingerprintStep = "fingerprint";

// The agents have the job's user, limits and mounts, which a daemon has not.
inline bool agents_are_jobs_own(const v1::Inputs& inputs) { return inputs.local() || inputs.within_job(); }

std::vector<std::string> names_of(const Nodes& nodes);

// Equal for agents on one machine, and for agents on one network stack.
std::string machine_of(const v1::Node& node);
std::string network_stack_of(const v1::Node& node);

// Empty when the task failed.
template <typename Message>
std::optional<Message> result_of(const v1::Trial& trial) {
  Message message;
  if (trial.outcome().has_failure() || !trial.outcome().result().UnpackTo(&message)) return std::nullopt;
  return message;
}

// Empty when the task is of another type.
template <typename Message>
std::optional<Message> spec_of(const v1::Trial& trial) {
  Message message;
  if (!trial.task().spec().UnpackTo(&message)) return std::nullopt;
  return message;
}

// As the node's agent has it, if its fingerprint lists that variable.
std::optional<std::string> agent_variable(const v1::Node& node, std::string_view name);

}  // namespace muster
