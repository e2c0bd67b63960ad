// A small data-parallel job under Paddle's real launcher: with the flags of the job's line, or else with a master of
// Muster's own.
#include <fmt/core.h>

#include <algorithm>

#include "common/text.h"
#include "coordinator/checks/deep/real_paddle.h"
#include "coordinator/checks/launch/job.h"
#include "coordinator/checks/net/rails.h"
#include "coordinator/inputs/host_list.h"
#include "coordinator/inputs/launch_line.h"
#include "muster/v1/launch.pb.h"
#include "muster/v1/real_paddle.pb.h"

namespace muster {
namespace {

using PaddleRun = v1::RealPaddleRun;

// Empty for a line that is not to be repeated: one that Paddle refuses, that is not collective, or that lacks a master.
std::optional<v1::LauncherFlags> flags_as_typed(const RunView& run, const v1::Node& node) {
  using Mode = LaunchLine::Mode;
  const auto* launch = launch_for(run, node);
  if (launch == nullptr) return std::nullopt;
  const LaunchLine line = parse_launch_line(*launch);
  const size_t nodes = run.named_nodes().size();
  const bool for_these_nodes = line.node_count() == nodes || (line.master && line.node_count() < nodes);
  const bool is_collective = line.mode != Mode::kLegacy && line.mode != Mode::kOther;
  const bool lacks_master = line.mode == Mode::kHttpMaster && !line.master;
  if (!line.refusal.empty() || !for_these_nodes || !is_collective || lacks_master) return std::nullopt;
  v1::LauncherFlags flags;
  flags.set_master(line.master.value_or(""));
  flags.set_nnodes(std::max(line.nnodes, 1));
  if (line.rank >= 0) flags.set_rank(line.rank);
  flags.mutable_ips()->Add(line.ips.begin(), line.ips.end());
  flags.set_start_port(std::clamp(line.start_port, 0, int{UINT16_MAX}));
  flags.mutable_devices()->Add(line.devices.begin(), line.devices.end());
  flags.set_nproc_per_node(line.nproc_per_node);
  flags.set_host(line.host);
  flags.set_sort_ip(line.sort_ip);
  return flags;
}

// Paddle knows IPv4 alone.
std::vector<v1::LauncherFlags> flags_with_own_master(const RunView& run) {
  std::unordered_map<std::string, std::string> by_stack;
  if (const auto rails = ip_rails(run); !rails.empty()) {
    for (const auto& end : rails.front().ends) {
      if (end.address.find(':') == std::string::npos) by_stack[network_stack_of(*end.node)] = end.address;
    }
  }
  std::vector<v1::LauncherFlags> all;
  for (const auto* node : run.live_nodes()) {
    auto& flags = all.emplace_back();
    flags.set_host(by_stack.try_emplace(network_stack_of(*node), "127.0.0.1").first->second);
    if (run.live_nodes().size() == 1) continue;
    flags.set_master_host(all.front().host());
    flags.set_nnodes(run.live_nodes().size());
    flags.set_rank(all.size() - 1);
  }
  return all;
}

// Its holder may be another job, whose store the ranks would write to.
bool has_taken_port(const v1::Trial* rehearsal) {
  return !result_of<v1::LaunchRehearsal>(*rehearsal).value_or(v1::LaunchRehearsal()).taken_ports().empty();
}

// Empty unless every node's line can be repeated, and every node is there.
std::vector<v1::LauncherFlags> flags_of_lines(const RunView& run) {
  std::vector<v1::LauncherFlags> all;
  if (std::ranges::any_of(run.trials("launch.rehearsal"), has_taken_port)) return all;
  for (const auto* node : run.live_nodes()) {
    if (auto flags = flags_as_typed(run, *node)) all.push_back(std::move(*flags));
  }
  if (std::ssize(all) != run.named_nodes().size()) all.clear();
  return all;
}

Tasks next_real_job(const RunView& run, unsigned round) {
  const auto& nodes = run.live_nodes();
  const auto is_ready = [&](const v1::Node* node) { return real_paddle_obstacle(run, *node).empty(); };
  if (round > 0 || !run.inputs().deep() || nodes.empty() || !std::ranges::all_of(nodes, is_ready)) return {};
  auto flags = flags_of_lines(run);
  const bool as_typed = !flags.empty();
  if (!as_typed) flags = flags_with_own_master(run);
  v1::RealPaddleTask spec;
  spec.set_limit_ms(real_paddle_limit_ms(run));
  Tasks tasks;
  for (size_t place = 0; place < nodes.size(); ++place) {
    *spec.mutable_launch() = flags[place];
    spec.mutable_launch()->set_job_id("muster-" + run.inputs().run_id());  // apart from the job's own keys in etcd
    tasks.push_back(make_real_paddle_task(run, *nodes[place], spec, as_typed));
  }
  form_group(tasks, "launch");
  return tasks;
}

struct LaunchedNode {
  const v1::Trial* trial;
  PaddleRun paddle;

  const std::string& name() const { return trial->task().node(); }
  PaddleRun::Step step() const {
    const auto slowest = std::ranges::min_element(paddle.ranks(), {}, &PaddleRun::Rank::step);
    return slowest == paddle.ranks().end() ? PaddleRun::STEP_UNSPECIFIED : slowest->step();
  }
};

const char* where_it_stands(PaddleRun::Step finished) {
  switch (finished) {
    case PaddleRun::STARTED:
      return "in `import paddle`, or the first use of a device";
    case PaddleRun::COMPUTED:
      return "in init_parallel_env";
    case PaddleRun::JOINED:
      return "in DataParallel training";
    default:
      return "before the launcher has started all ranks";
  }
}

// Until it joins the others, a node fails alone. After that the one that fails may be the victim.
bool report_exits(const std::vector<LaunchedNode>& nodes, ResultDraft& result) {
  std::vector<const LaunchedNode*> exited;
  for (const auto& node : nodes) {
    if (node.paddle.has_exit_code()) exited.push_back(&node);
  }
  if (exited.empty()) return false;
  std::ranges::stable_sort(exited, {}, &LaunchedNode::step);
  const PaddleRun::Step step = exited.front()->step();
  const bool alone = step < PaddleRun::COMPUTED || nodes.size() == 1;
  for (const auto* node : exited) {
    if (node->step() != step) break;
    result.find({.id = "launch.real_job_failed",
                 .nodes = alone ? std::vector{node->name()} : std::vector<std::string>(),
                 .summary = fmt::format("a real launch fails {}", where_it_stands(step)),
                 .evidence = fmt::format("{}{}", alone ? "" : "on " + node->name() + ", ", telling_line(node->paddle)),
                 .fix = "see the other findings, and each rank's log in the record",
                 .explained_by = {"launch.run_check_failed"}});
  }
  return true;
}

bool report_wait(const std::vector<LaunchedNode>& nodes, ResultDraft& result) {
  const LaunchedNode& last = *std::ranges::min_element(nodes, {}, &LaunchedNode::step);
  if (last.step() == PaddleRun::TRAINED) return false;
  std::vector<std::string> behind;
  for (const auto& node : nodes) {
    if (node.step() == last.step()) behind.push_back(node.name());
  }
  result.find({.id = "launch.real_job_unfinished",
               .severity = v1::ERROR,
               .summary = fmt::format("a real launch still waits {}", where_it_stands(last.step())),
               .evidence = fmt::format("on {}, after {:.0f} s: {}", fold_or_count_hosts(behind),
                                       last.trial->outcome().seconds(), telling_line(last.paddle)),
               .fix = "see the other findings, and each rank's log in the record; if it is only slow, raise --timeout",
               .action = v1::RETEST});
  return true;
}

void judge_trained_job(const std::vector<LaunchedNode>& nodes, ResultDraft& result) {
  size_t ranks = 0;
  size_t smallest_world = SIZE_MAX;
  for (const auto& node : nodes) {
    ranks += node.paddle.ranks_size();
    for (const auto& rank : node.paddle.ranks()) smallest_world = std::min<size_t>(smallest_world, rank.world());
    if (node.trial->task().gpus().empty() || std::ranges::all_of(node.paddle.ranks(), &PaddleRun::Rank::on_gpu))
      continue;
    result.find(
        {.id = "launch.real_job_without_gpus",
         .nodes = {node.name()},
         .summary = "a real launch trains on the CPU",
         .evidence = "the job has " + count_of(node.trial->task().gpus_size(), "GPU"),
         .fix = "install a paddlepaddle-gpu that suits the driver (`muster doctor --suggest`), and do not ask for gloo",
         .explained_by = {"launch.run_check_without_gpus"}});
  }
  result.measure("ranks", static_cast<double>(ranks), "ranks");
  if (smallest_world == ranks) return;
  result.find({.id = "launch.real_job_apart",
               .summary = "a real launch trains, and not as one job",
               .evidence = fmt::format("of {}, some are in a world of {}", count_of(ranks, "rank"), smallest_world),
               .fix = "give every node the same --master and --nnodes"});
}

void assess_real_job(const RunView& run, Assessment& out) {
  if (!run.inputs().deep()) return out.add(names_of(run.nodes())).skip("it needs --deep");
  const auto& trials = run.trials(kRealJobId);
  if (trials.empty()) {
    if (!report_real_paddle_obstacles(run, out)) out.add(names_of(run.nodes())).not_measured("no agent was left");
    return;
  }
  std::vector<std::string> names;
  for (const auto* trial : trials) names.push_back(trial->task().node());
  auto& result = out.add(names);
  std::vector<LaunchedNode> nodes;
  for (const auto* trial : trials) {
    auto paddle = result_of<PaddleRun>(*trial);
    paddle ? nodes.push_back({trial, std::move(*paddle)}) : report_real_paddle_unrun(*trial, result);
  }
  if (nodes.size() < trials.size()) return;
  const auto flags = spec_of<v1::RealPaddleTask>(*trials.front()).value_or(v1::RealPaddleTask()).launch();
  const bool own_master = !flags.master_host().empty() || flags.nnodes() == 0;
  result.note(own_master ? "with launcher flags of Muster's own" : "with the flags of the job's line");
  if (!report_exits(nodes, result) && !report_wait(nodes, result)) judge_trained_job(nodes, result);
}

const CheckRegistration kRealJobCheck({.id = kRealJobId,
                                       .purpose = "with --deep: a real launch of a small data-parallel job",
                                       .stage = Stage::kAfterLoad,
                                       .rank = 101,
                                       .reads_software = true,
                                       .next = next_real_job,
                                       .assess = assess_real_job});

}  // namespace
}  // namespace muster
