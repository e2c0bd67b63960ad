#include <algorithm>
#include <array>
#include <cstdio>

#include "coordinator/cli/command.h"
#include "coordinator/cli/delivery.h"
#include "coordinator/cli/live_run.h"
#include "coordinator/cli/run_options.h"
#include "coordinator/sweep/sweep_plan.h"
#include "coordinator/sweep/sweep_run.h"

namespace muster {
namespace {

// nccl-tests has these for how its own processes drive the GPUs. `usual` is the default there, which goes unremarked.
struct UnusedFlag {
  const char* name;
  const char* letter;
  const char* usual;
  const char* instead;
};

constexpr std::array<UnusedFlag, 6> kUnusedFlags{{
    {"nthreads", "t", "1", "each rank is a process"},
    {"cudagraph", "G", "0", "calls are not captured in CUDA graphs"},
    {"parallel_init", "p", "0", "all ranks start at once"},
    {"blocking", "z", "0", "calls are timed back to back"},
    {"agg_iters", "m", "1", "each iteration is one call"},
    {"local_register", "R", "0", "buffers are not registered"},
}};

Flags unused_flags() {
  Flags flags;
  for (const auto& [name, letter, usual, instead] : kUnusedFlags)
    flags.push_back({name, "N", std::string("Accepted and not used: ") + instead, letter});
  return flags;
}

void tell_of_unused_flags(const Settings& settings) {
  for (const auto& [name, letter, usual, instead] : kUnusedFlags) {
    const auto value = settings.count(name, 0, UINT32_MAX);
    if (value && std::to_string(*value) != usual)
      std::fprintf(stderr, "muster: -%s %u is not used: %s\n", letter, *value, instead);
  }
}

Flags sweep_fleet_flags() {
  Flags flags = fleet_flags();
  std::ranges::find(flags, "timeout", &Flag::name)->help = "For the whole sweep: 45, 45s, 2m (default 10m)";
  return flags;
}

Flags allreduce_flags() {
  return Flags{{"minbytes", "SIZE", "The first size, such as 8, 64K or 1G (default 32M)", "b"},
               {"maxbytes", "SIZE", "The last size (default 32M)", "e"},
               {"stepbytes", "SIZE", "Add this from one size to the next (default 1M)", "i"},
               {"stepfactor", "N", "Multiply by this instead", "f"},
               {"iters", "N", "Timed iterations of each size (default 20)", "n"},
               {"warmup_iters", "N", "Untimed iterations before them (default 1)", "w"},
               {"datatype", "TYPE", "float (the default), half, bfloat16, double, [u]int8, [u]int32, [u]int64 or all",
                "d"},
               {"op", "OP", "sum (the default), prod, max, min, avg or all", "o"},
               {"check", "N", "Iterations whose result is checked (default 1)", "c"},
               {"root-rank", "N", "The rank that broadcasts (default 0)", "r"},
               {"ngpus", "N", "Accepted and not used: each GPU is a rank, and --devices chooses them", "g"},
               {"collective", "NAME", "all_reduce (the default), all_gather, reduce_scatter, broadcast or alltoall"},
               {"backend", "auto|nccl|mpi", "auto takes NCCL where there are GPUs, and else MPI"},
               {"output", "FILE", "Write the table to this file"}} +
         unused_flags() + sweep_fleet_flags() + job_flags();
}

SweepFlags sweep_flags_of(const Settings& settings) {
  constexpr uint32_t kMillion = 1000000;
  SweepFlags flags;
  flags.collective = settings.text("collective").value_or(flags.collective);
  flags.min_bytes = settings.text("minbytes").value_or(flags.min_bytes);
  flags.max_bytes = settings.text("maxbytes").value_or(flags.max_bytes);
  flags.step_bytes = settings.text("stepbytes").value_or(flags.step_bytes);
  flags.step_factor = settings.count("stepfactor", 1, UINT32_MAX).value_or(flags.step_factor);
  flags.iterations = settings.count("iters", 1, kMillion).value_or(flags.iterations);
  flags.warmups = settings.count("warmup_iters", 0, kMillion).value_or(flags.warmups);
  flags.checks = settings.count("check", 0, 1000).value_or(flags.checks);
  flags.root = settings.count("root-rank", 0, kMillion).value_or(flags.root);
  flags.type = settings.text("datatype").value_or(flags.type);
  flags.operation = settings.text("op").value_or(flags.operation);
  return flags;
}

int run_allreduce(const Settings& settings, const Services& services) {
  constexpr double kUsualTimeoutS = 600;
  const SweepFlags flags = sweep_flags_of(settings);
  const v1::SweepPlan plan = make_sweep_plan(flags);
  const std::string backend = settings.choice("backend", {"auto", "nccl", "mpi"});
  const Delivery delivery(settings);
  tell_of_unused_flags(settings);
  v1::Inputs inputs = inputs_of(settings);
  inputs.set_level(v1::QUICK);
  inputs.set_timeout_s(settings.seconds("timeout").value_or(kUsualTimeoutS));
  if (backend != "mpi") inputs.mutable_job()->set_scan(v1::Job::GPU_LIBRARIES);
  select_checks_before_sweep(inputs);

  LiveRun run(settings, services, std::move(inputs));
  const SweepOutcome outcome = run_sweep_on(run.engine(), run.record(), flags, plan, backend);
  run.finish();
  if (!outcome.text.empty()) delivery.write(outcome.text);
  for (const auto& problem : outcome.problems) std::fprintf(stderr, "muster: %s\n", problem.c_str());
  if (outcome.wrong) return 1;
  return outcome.problems.empty() ? 0 : kInconclusiveExit;
}

const CommandRegistration kAllReduceCommand(
    {.name = "allreduce",
     .purpose = "Sweep a collective over sizes, with nccl-tests' flags and columns",
     .flags = allreduce_flags(),
     .run = run_allreduce});

}  // namespace
}  // namespace muster
