#include "coordinator/run/software_scan.h"

#include <algorithm>
#include <map>
#include <set>

#include "coordinator/run/job_libraries.h"
#include "muster/v1/options.pb.h"
#include "muster/v1/software.pb.h"

namespace muster {
namespace {

// An environment on a network file system may be cold.
constexpr std::chrono::seconds kScanDeadline{30};

v1::Job::Scan scan_needed_by(const Check& check) {
  if (check.reads_software) return v1::Job::WHOLE;
  const std::set<Stage> on_gpus{Stage::kGpuLoad, Stage::kNcclLinks, Stage::kNccl, Stage::kTraining};
  return on_gpus.contains(check.stage) ? v1::Job::GPU_LIBRARIES : v1::Job::SCAN_UNSPECIFIED;
}

bool runs_in_gpu_worker(const v1::Task& task) {
  const std::string& url = task.spec().type_url();
  const auto* type =
      google::protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(url.substr(url.rfind('/') + 1));
  return type != nullptr && type->options().GetExtension(v1::run_by) == "gpu";
}

}  // namespace

std::optional<v1::Task> software_scan_task(const v1::Inputs& inputs) {
  const auto& job = inputs.job();
  v1::Job::Scan scan = job.scan();
  for (const auto& id : inputs.checks()) {
    if (const Check* check = find_check(id)) scan = std::max(scan, scan_needed_by(*check));
  }
  if (scan == v1::Job::SCAN_UNSPECIFIED || (scan == v1::Job::GPU_LIBRARIES && !inputs.has_job())) return std::nullopt;

  v1::ReadSoftwareTask spec;
  spec.set_root(job.root());
  spec.set_only_gpu_libraries(scan == v1::Job::GPU_LIBRARIES);
  v1::Task task = make_task("", spec, kScanDeadline);
  aim_scan_at(job, task);
  return task;
}

void aim_scan_at(const v1::Job& job, v1::Task& scan) {
  v1::ReadSoftwareTask spec;
  scan.spec().UnpackTo(&spec);
  spec.set_python(job.python());
  spec.set_workdir(job.workdir());
  *spec.mutable_env() = job.env();
  scan.mutable_spec()->PackFrom(spec);
}

void store_software(v1::Record& record) {
  std::map<std::string, v1::Node*> nodes;
  for (auto& node : *record.mutable_nodes()) nodes[node.name()] = &node;
  std::set<std::string> stored;
  for (auto& trial : *record.mutable_evidence()->mutable_trials()) {
    if (!trial.task().spec().Is<v1::ReadSoftwareTask>()) continue;
    trial.mutable_task()->mutable_spec()->clear_value();  // Inputs.job has it
    const auto scan = result_of<v1::SoftwareScan>(trial);
    if (!scan) continue;
    auto& facts = *nodes.at(trial.task().node())->mutable_fingerprint();
    facts.MergeFrom(scan->fingerprint());
    facts.set_software_id(scan->software().id());
    if (stored.insert(facts.software_id()).second) record.add_software()->PackFrom(scan->software());
    trial.mutable_outcome()->mutable_result()->clear_value();
  }
}

void give_job_libraries(const v1::Record& record, Tasks& tasks) {
  if (record.software().empty() || std::ranges::none_of(tasks, runs_in_gpu_worker)) return;
  const RunView run(record);
  std::map<std::string, std::vector<std::string>> by_node;
  for (const auto* node : run.nodes()) {
    if (const auto* software = run.software(*node))
      by_node[node->name()] = job_libraries_for(*software, node->fingerprint());
  }
  for (auto& task : tasks) {
    const auto& chains = by_node[task.node()];
    if (runs_in_gpu_worker(task)) task.mutable_job_libraries()->Assign(chains.begin(), chains.end());
  }
}

}  // namespace muster
