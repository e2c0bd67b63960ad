// One node's software as the job would meet it: what every software rule is given.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "coordinator/checks/check.h"
#include "muster/v1/software.pb.h"

namespace muster {

struct Setup {
  const RunView& run;
  const v1::Node& node;
  const v1::Fingerprint& facts;
  const v1::Software& software;
  // With all that they include.
  std::vector<const v1::Profile*> profiles;
  // The installed ones that the profiles concern; with no --profile, all.
  std::vector<const v1::Framework*> frameworks;

  const v1::Job& job() const { return run.inputs().job(); }
  bool is_tree() const { return !job().root().empty(); }
  bool in_container() const { return !facts.os().container().empty(); }
  bool has_python() const { return software.has_python() && software.python().error().empty(); }
  // Something is known of what the job runs. Without that, only the driver is judged.
  bool has_job() const;

  // The agent has the job's user, limits and mounts, as a daemon does not.
  bool is_jobs_own() const { return agents_are_jobs_own(run.inputs()); }
  v1::Status for_limits() const { return is_jobs_own() ? v1::FAIL : v1::WARN; }
  // The interpreter that a daemon finds on its own PATH may not be the job's.
  v1::Status for_python() const { return is_jobs_own() || job().python_given() ? v1::FAIL : v1::WARN; }

  // Empty when it is not set.
  std::string variable(std::string_view name) const;
  // The first that `import` would get; null when there is none.
  const v1::PythonPackage* package(std::string_view name) const;
  // "/opt/env/bin/python -m pip"
  std::string pip() const;
};

// Empty for a node whose software was not read.
std::optional<Setup> setup_of(const RunView& run, const v1::Node& node);

// A node's result. It blames that node for each finding.
class NodeResult {
 public:
  NodeResult(ResultDraft& draft, std::string node) : draft_(draft), node_(std::move(node)) {}

  void examined() { draft_.examined(); }
  void skip(const std::string& reason) { draft_.skip(reason); }
  void note(const std::string& text) { draft_.note(text); }
  void not_measured(const std::string& reason) { draft_.not_measured(reason); }
  void find(Finding finding, v1::Status at_most = v1::FAIL);
  void find(std::optional<Finding> finding, v1::Status at_most = v1::FAIL);

 private:
  ResultDraft& draft_;
  std::string node_;
};

void assess_setups(const RunView& run, Assessment& out, const std::function<void(const Setup&, NodeResult&)>& rules);

// "Paddle 2.4.2"
std::string title_of(const v1::Framework& framework);
std::string title_of(std::string_view framework_name);
// "paddle", as Framework.name has it.
std::string name_of(v1::Profile::Framework framework);

// The first for this purpose; null when there is none.
const v1::Load* load_for(const google::protobuf::RepeatedPtrField<v1::Load>& loads, std::string_view purpose);

// Null when PATH and the usual places have none.
const v1::Tool* tool_named(const Setup& setup, std::string_view name);

std::string folder_of(const std::string& path);
std::string file_name_of(const std::string& path);

// Quoted where a shell would otherwise read something into it.
std::string shell_word(std::string_view text);
// The command that puts these folders first on a search path.
std::string prepend_command(std::string_view variable, const std::vector<std::string>& folders);

// "a, b, c and 4 more"
std::string some_of(const std::vector<std::string>& items, std::string_view separator = ", ");

template <typename Range, typename Value>
bool has_item(const Range& range, const Value& value) {
  return std::find(range.begin(), range.end(), value) != range.end();
}

inline void add_once(std::vector<std::string>& items, const std::string& item) {
  if (!has_item(items, item)) items.push_back(item);
}

}  // namespace muster
