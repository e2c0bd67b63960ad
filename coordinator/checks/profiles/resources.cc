// env.resources: limits, shared memory and disk space.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "common/numbers.h"
#include "common/text.h"
#include "coordinator/checks/rdma/job_ports.h"
#include "coordinator/checks/rdma/locked_memory.h"
#include "coordinator/checks/software/job_gpus.h"

namespace muster {
namespace {

// Empty when it is unlimited or not known.
std::optional<double> limit_of(const Setup& setup, std::string_view name) {
  for (const auto& limit : setup.facts.limits()) {
    if (limit.name() == name) return parse_number<double>(limit.value());
  }
  return std::nullopt;
}

double most_asked(const Setup& setup, double (v1::Profile::*field)() const) {
  double most = 0;
  for (const auto* profile : setup.profiles) most = std::max(most, (profile->*field)());
  return most;
}

void judge_limit(const Setup& setup, const std::string& name, double least, v1::Status severity, NodeResult& result) {
  const auto limit = limit_of(setup, name);
  if (!limit || *limit >= least) return;
  result.find({.id = "env.limit_low",
               .severity = severity,
               .summary = fmt::format("the limit {} is too low", name),
               .evidence = fmt::format("it is {:.0f}, and the job needs {:.0f} or more", *limit, least),
               .fix = fmt::format("raise {} where the job starts: in /etc/security/limits.conf, in the scheduler's "
                                  "unit, or with the container's --ulimit",
                                  name)});
}

void judge_limits(const Setup& setup, NodeResult& result) {
  constexpr double kUsualFilesOrThreads = 1024;
  for (const auto* profile : setup.profiles) {
    for (const auto& need : profile->limits())
      judge_limit(setup, need.name(), need.at_least(), setup.for_limits(), result);
  }
  if (setup.frameworks.empty()) return;
  for (const char* name : {"nofile", "nproc"}) judge_limit(setup, name, kUsualFilesOrThreads, v1::WARN, result);
  // CUDA reserves addresses for all the memory of the host and the GPUs.
  if (job_gpu_count(setup) > 0)
    judge_limit(setup, "as", setup.facts.memory().total_mib() * static_cast<double>(kMebibyte), v1::WARN, result);
}

// net.locked_memory asks a running machine, which also knows of CAP_IPC_LOCK.
std::optional<Finding> tree_memlock_fault(const Setup& setup) {
  const auto bytes = limit_of(setup, "memlock");
  if (!setup.is_tree() || !bytes || std::ranges::none_of(rail_ports(setup.run), &RailPort::in_use)) return std::nullopt;
  return low_lock_limit(setup.run, setup.node.name(), *bytes / static_cast<double>(kMebibyte));
}

std::optional<Finding> shared_memory_fault(const Setup& setup) {
  // NCCL's SHM transport takes about 10 MiB for each connection; four GPUs have been seen to exhaust 64 MiB.
  constexpr double kContainerDefaultMib = 64;
  constexpr double kAmpleMib = 256;
  constexpr unsigned kGpusThatExhaustIt = 4;
  if (!setup.facts.memory().has_shm_mib()) return std::nullopt;
  double mib = setup.facts.memory().shm_mib();
  std::string evidence = fmt::format("/dev/shm holds {:.0f} MiB", mib);
  for (const auto& disk : setup.facts.disks()) {
    if (disk.purpose() != "shm" || disk.free_mib() >= mib / 2) continue;
    mib = disk.free_mib();
    evidence += fmt::format(", of which {:.0f} are free", mib);
  }
  const unsigned gpus = job_gpu_count(setup);
  const double asked_mib = most_asked(setup, &v1::Profile::shm_gib) * 1024;
  const bool nccl_uses_it = gpus > 1 && setup.run.job_variable("NCCL_SHM_DISABLE") != "1";
  const bool is_used = nccl_uses_it || (gpus > 0 && !setup.frameworks.empty());
  if (mib >= std::max(asked_mib, is_used ? kAmpleMib : 0)) return std::nullopt;
  const bool exhausted = nccl_uses_it && gpus >= kGpusThatExhaustIt && mib <= kContainerDefaultMib && setup.has_job();
  const double enough_gib = std::max(8.0, std::ceil(asked_mib / 1024));
  return Finding{
      .id = "env.shm_small",
      .severity = exhausted || mib < asked_mib ? setup.for_limits() : v1::WARN,
      .summary = "/dev/shm is too small for NCCL and the data loaders",
      .evidence = evidence + (mib < asked_mib ? fmt::format(", and the profile asks for {:.0f}", asked_mib)
                                              : fmt::format(", for {}", count_of(gpus, "GPU"))),
      .fix = fmt::format("clear out what old jobs left, or enlarge it: docker run --shm-size={0:.0f}g, a memory-backed "
                         "emptyDir in Kubernetes, or mount -o remount,size={0:.0f}G /dev/shm",
                         enough_gib)};
}

void judge_disks(const Setup& setup, NodeResult& result) {
  constexpr double kNearlyFullMib = 100;
  const auto is_workdir = [](const auto& disk) { return disk.purpose() == "workdir" && disk.total_mib() > 0; };
  if (most_asked(setup, &v1::Profile::disk_gib) > 0 && !setup.is_tree() &&
      std::ranges::none_of(setup.facts.disks(), is_workdir)) {
    const std::string folder = printable(setup.job().workdir());
    result.not_measured(folder.empty() ? "the profile's disk_gib is of the job's folder, so name that with --workdir"
                                       : fmt::format("the job's folder {} is not there", folder));
  }
  for (const auto& disk : setup.facts.disks()) {
    if (disk.purpose() == "shm" || disk.total_mib() <= 0) continue;
    const double asked_mib = disk.purpose() == "workdir" ? most_asked(setup, &v1::Profile::disk_gib) * 1024 : 0;
    // A job may well run from a folder that it cannot write to.
    const bool too_full = disk.writable() && disk.free_mib() < kNearlyFullMib;
    if (disk.free_mib() >= asked_mib && !too_full && (disk.writable() || disk.purpose() != "tmp")) continue;
    return result.find(
        {.id = "env.disk_full",
         .severity = disk.free_mib() < asked_mib ? setup.for_limits() : v1::WARN,
         .summary = "the job has too little room to write",
         .evidence = disk.writable() ? fmt::format("{} has {:.0f} MiB free, and {:.0f} are needed", disk.path(),
                                                   disk.free_mib(), std::max(asked_mib, kNearlyFullMib))
                                     : disk.path() + " cannot be written",
         .fix = fmt::format("make room in {}, or {}", shell_word(disk.path()),
                            disk.purpose() == "tmp" ? "point TMPDIR elsewhere" : "run from another file system")});
  }
}

std::optional<Finding> memory_fault(const Setup& setup, const v1::Profile& profile) {
  constexpr double kLeftByFirmware = 0.93;
  const auto& memory = setup.facts.memory();
  const double gib = (memory.total_mib() + memory.swap_mib()) / 1024;
  if (memory.total_mib() <= 0 || gib >= profile.memory_gib() * kLeftByFirmware) return std::nullopt;
  const bool builds = profile.builds() != v1::Profile::FRAMEWORK_UNSPECIFIED;
  return Finding{
      .id = "env.memory_small",
      .severity = builds ? v1::WARN : v1::FAIL,
      .summary = fmt::format("the profile {} needs {:g} GiB of memory and swap", profile.name(), profile.memory_gib()),
      .evidence = fmt::format("there are {:.1f} GiB of memory and {:.1f} of swap", memory.total_mib() / 1024,
                              memory.swap_mib() / 1024),
      .fix = builds ? "add swap (fallocate -l 16G /swapfile && chmod 600 /swapfile && mkswap /swapfile && "
                      "swapon /swapfile), or build with fewer jobs"
                    : "run on a node with more memory"};
}

std::optional<Finding> gpu_memory_fault(const Setup& setup) {
  const auto is_paddle_on_gpus = [&](const v1::Framework* framework) {
    return framework->name() == "paddle" && will_use_gpu(setup, *framework);
  };
  if (std::ranges::none_of(setup.frameworks, is_paddle_on_gpus)) return std::nullopt;
  Finding finding{.id = "env.gpu_memory_flags",
                  .severity = v1::WARN,
                  .summary = "Paddle is set to hold GPU memory that it does not need"};
  if (parse_number<double>(setup.variable("FLAGS_eager_delete_tensor_gb")).value_or(0) < 0) {
    finding.evidence = "FLAGS_eager_delete_tensor_gb is negative, so dead tensors are not freed and its use grows";
    finding.fix = "unset FLAGS_eager_delete_tensor_gb";
  } else if (setup.variable("FLAGS_allocator_strategy") == "naive_best_fit" &&
             setup.variable("FLAGS_fraction_of_gpu_memory_to_use").empty()) {
    finding.evidence = "FLAGS_allocator_strategy is naive_best_fit, which takes almost all of each GPU at the start";
    finding.fix = "unset FLAGS_allocator_strategy, or set FLAGS_fraction_of_gpu_memory_to_use";
  } else {
    return std::nullopt;
  }
  return finding;
}

void judge_resources(const Setup& setup, NodeResult& result) {
  const auto& facts = setup.facts;
  if (facts.limits().empty() && facts.disks().empty() && facts.memory().total_mib() <= 0)
    return result.skip("the tree has no limits, mounts or memory");
  result.examined();
  if (!facts.memory().has_shm_mib()) result.note("the size of /dev/shm is not known");
  result.find(tree_memlock_fault(setup));
  result.find(shared_memory_fault(setup));
  result.find(gpu_memory_fault(setup));
  judge_limits(setup, result);
  if (setup.has_job()) judge_disks(setup, result);
  for (const auto* profile : setup.profiles) result.find(memory_fault(setup, *profile));
}

const CheckRegistration kResourcesCheck({.id = "env.resources",
                                         .purpose = "limits, /dev/shm, memory and disk space are enough for the job",
                                         .reads_software = true,
                                         .assess = [](const RunView& run, Assessment& out) {
                                           assess_setups(run, out, judge_resources);
                                         }});

}  // namespace
}  // namespace muster
