// Faults in the workers' devices and backend.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/text.h"
#include "coordinator/checks/launch/faults.h"

namespace muster {
namespace {

std::string devices_clause(const Launcher& launcher) {
  if (const auto visible = launcher.line.variable("CUDA_VISIBLE_DEVICES"))
    return fmt::format("CUDA_VISIBLE_DEVICES is {}", in_quotes(*visible));
  const size_t gpus = launcher.node->fingerprint().gpus_size();
  if (!launcher.gpu_build && gpus > 0) return fmt::format("the Paddle on {} is built for CPUs", launcher.name());
  return fmt::format("{} has {}", launcher.name(), count_of(gpus, "working GPU"));
}

// The entries of --devices, read as places among the labels; empty when they are not.
Words labels_at_places(const Launcher& launcher) {
  Words labels;
  for (const auto& device : launcher.line.devices) {
    const auto place = parse_number<size_t>(trim(device));
    if (!place || *place >= launcher.labels.size() || launcher.labels[*place].empty()) return {};
    labels.push_back(launcher.labels[*place]);
  }
  return labels;
}

LaunchFault unknown_device_fault(const Launcher& launcher) {
  LaunchFault fault{{.id = "launch.devices",
                     .summary = "a device is not among the visible ones, so the launcher would exit with an error",
                     .evidence = fmt::format("{} names {}, and {}", launcher.origin_of("devices"),
                                             in_quotes(*launcher.unknown_device), devices_clause(launcher)),
                     .fix = "in --gpus, name only GPUs that the node has, and as CUDA_VISIBLE_DEVICES names them"}};
  if (labels_at_places(launcher).empty()) return fault;
  fault.amend = [](const LaunchJob& /*job*/, Launcher& each) {
    if (const Words labels = labels_at_places(each); !labels.empty()) each.edit.set_flag("devices", join(labels, ","));
  };
  return fault;
}

std::optional<LaunchFault> nccl_device_fault(const Launcher& launcher) {
  std::set<const v1::Gpu*> taken;
  for (int worker = 0; worker < launcher.workers; ++worker) {
    const v1::Gpu* gpu = launcher.gpu_of(worker);
    if (gpu != nullptr && taken.insert(gpu).second) continue;
    return LaunchFault{
        {.id = "launch.devices",
         .summary = gpu == nullptr ? "a worker would get no GPU, and exit with an error"
                                   : "two workers would share a GPU, and NCCL would exit with an error",
         .evidence = fmt::format("worker {} gets the device {}; {}, and CUDA shows {} on {}", worker,
                                 in_quotes(launcher.labels[launcher.selected[worker]]), devices_clause(launcher),
                                 count_of(launcher.visible.size(), "GPU"), launcher.name()),
         .fix = "name each GPU once, and only those that the node has; for CPUs set PADDLE_DISTRI_BACKEND=gloo"}};
  }
  return std::nullopt;
}

std::optional<LaunchFault> device_fault(const Launcher& launcher) {
  if (launcher.unknown_device) return unknown_device_fault(launcher);
  if (!launcher.selected.empty() && static_cast<size_t>(launcher.workers) > launcher.selected.size()) {
    return LaunchFault{
        {.id = "launch.devices",
         .summary = "there are more workers than devices, so the launcher would exit with an error",
         .evidence = fmt::format("{} is {}, with {}: {}", launcher.origin_of("nproc_per_node"), launcher.workers,
                                 count_of(launcher.selected.size(), "device"), devices_clause(launcher)),
         .fix = "start one worker for each device"},
        [](const LaunchJob& /*job*/, Launcher& each) { each.edit.drop_flag("nproc_per_node"); }};
  }
  return launcher.backend == "nccl" && launcher.gpu_build ? nccl_device_fault(launcher) : std::nullopt;
}

std::optional<LaunchFault> backend_fault(const LaunchJob& job, const Launcher& launcher) {
  const bool has_gpus = !launcher.node->fingerprint().gpus().empty();
  if (!launcher.gpu_build && has_gpus && launcher.selected.empty()) {
    return LaunchFault{{.id = "launch.backend",
                        .severity = v1::WARN,
                        .summary = "the job would leave the GPUs idle",
                        .evidence = devices_clause(launcher),
                        .fix = "install paddlepaddle-gpu in place of paddlepaddle"}};
  }
  const Words of_other_makers = split("bkcl xccl heter flagcx");
  if (job.world_of(launcher) < 2 || launcher.backend == "gloo" || (launcher.backend == "nccl" && launcher.gpu_build) ||
      std::ranges::count(of_other_makers, launcher.backend) > 0)
    return std::nullopt;
  LaunchFault fault{
      {.id = "launch.backend",
       .summary = "the workers would have no backend that works, so the job would never form",
       .evidence =
           launcher.backend == "auto"
               ? devices_clause(launcher) + ", which keeps the launcher from choosing gloo, and no GPU can be used"
               : fmt::format("PADDLE_DISTRI_BACKEND is {}, which this Paddle lacks", in_quotes(launcher.backend)),
       .fix = "for CPUs set PADDLE_DISTRI_BACKEND=gloo; for GPUs install paddlepaddle-gpu and leave it unset"}};
  fault.amend = [](const LaunchJob& /*job*/, Launcher& each) {
    each.edit.set_variable("PADDLE_DISTRI_BACKEND", each.gpu_build ? std::nullopt : std::optional<std::string>("gloo"));
  };
  // A line that sends a job to the CPUs of a GPU node would start, and be no help.
  if (has_gpus && !launcher.gpu_build) fault.amend = nullptr;
  return fault;
}

// The launchers whose value is not the commonest, and one whose value is. A tie goes to the higher value.
std::pair<Launchers, const Launcher*> odd_launchers(const LaunchJob& job, int (*value_of)(const Launcher&)) {
  std::map<int, Launchers, std::greater<>> by_value;
  for (const auto& launcher : job.launchers) by_value[value_of(launcher)].push_back(&launcher);
  const auto most = std::ranges::max_element(by_value, {}, [](const auto& each) { return each.second.size(); });
  Launchers odd;
  for (const auto& launcher : job.launchers) {
    if (value_of(launcher) != most->first) odd.push_back(&launcher);
  }
  return {odd, most->second.front()};
}

void find_unequal_workers(const LaunchJob& job, LaunchFaults& faults) {
  const auto [odd, usual] = odd_launchers(job, [](const Launcher& each) { return each.workers; });
  if (odd.empty()) return;
  const int fewest = std::ranges::min_element(job.launchers, {}, &Launcher::workers)->workers;
  faults.push_back(
      {{.id = "launch.unequal_workers",
        .nodes = launcher_names(odd),
        .summary = "with --ips each node assumes that all have as many workers, so the job would never form",
        .evidence = fmt::format("{} would start {}, and {} would start {}", odd[0]->name(),
                                count_of(odd[0]->workers, "worker"), usual->name(), usual->workers),
        .fix = "give all nodes as many devices, or use --master, which allows unequal nodes"},
       [fewest](const LaunchJob& /*job*/, Launcher& each) {
         each.edit.set_flag("nproc_per_node", std::to_string(fewest));
       }});
}

// As under `srun --ntasks-per-node=8`. NCCL allows it only to ranks that it takes for different hosts.
void find_launchers_on_one_gpu(const LaunchJob& job, LaunchFaults& faults) {
  if (job.run->inputs().local()) return;  // its agents stand for nodes
  std::map<std::pair<std::string, std::string>, const Launcher*> users;
  gather_faults(job, faults, [&](const Launcher& launcher) -> std::optional<LaunchFault> {
    const std::string host =
        launcher.line.variable("NCCL_HOSTID").value_or(launcher.survey->hostname()) + machine_of(*launcher.node);
    for (int worker = 0; worker < launcher.workers && launcher.backend == "nccl"; ++worker) {
      const v1::Gpu* gpu = launcher.gpu_of(worker);
      if (gpu == nullptr) continue;
      const auto [user, is_first] = users.try_emplace({host, gpu->uuid()}, &launcher);
      if (is_first) continue;
      return LaunchFault{{.id = "launch.devices",
                          .summary = "two launchers would share a GPU, and NCCL would exit with an error",
                          .evidence = fmt::format("{} and {} both take GPU {} of {}", user->second->name(),
                                                  launcher.name(), gpu->index(), launcher.survey->hostname()),
                          .fix = "start one launcher on each node, or give each its own --gpus"}};
    }
    return std::nullopt;
  });
}

}  // namespace

void find_device_faults(const LaunchJob& job, LaunchFaults& faults) {
  const size_t known = faults.size();
  gather_faults(job, faults, [&](const Launcher& launcher) {
    const auto fault = device_fault(launcher);
    return fault ? fault : backend_fault(job, launcher);
  });
  const auto added = faults.begin() + static_cast<std::ptrdiff_t>(known);
  if (job.apart() || std::any_of(added, faults.end(), std::mem_fn(&LaunchFault::stops_job))) return;
  find_launchers_on_one_gpu(job, faults);
  const auto [odd, usual] = odd_launchers(job, [](const Launcher& each) { return each.backend == "gloo" ? 0 : 1; });
  if (!odd.empty()) {
    faults.push_back({{.id = "launch.backend",
                       .nodes = launcher_names(odd),
                       .summary = "the nodes would use different backends, and the job would wait for ever",
                       .evidence = fmt::format("{} would use {} ({}), and {} would use {}", odd[0]->name(),
                                               odd[0]->backend, devices_clause(*odd[0]), usual->name(), usual->backend),
                       .fix = "give every node working GPUs and the GPU build of Paddle, or leave this one out"}});
  } else if (job.line().mode == LaunchLine::Mode::kAddressList) {
    find_unequal_workers(job, faults);
  }
}

}  // namespace muster
