#include "coordinator/checks/amp/training_speed.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <string>

#include "common/numbers.h"
#include "common/text.h"
#include "coordinator/checks/collective/allreduce.h"
#include "coordinator/checks/nccl/ranks.h"
#include "coordinator/checks/rates.h"

namespace muster {
namespace {

constexpr int kFp32Run = 0;
constexpr int kFp16Run = 1;

template <typename Figure>
double median_over_ranks(const Training& training, int run, Figure figure) {
  std::vector<double> values;
  values.reserve(training.ranks.size());
  for (const auto& rank : training.ranks) values.push_back(std::invoke(figure, rank.report.runs(run)));
  return median(values);
}

double samples_per_s(const Training& training, int run) {
  const auto samples = static_cast<double>(training.ranks.size() * training.ranks.front().report.batch());
  return samples / median_over_ranks(training, run, &v1::TrainingRun::step_s);
}

// The last rank to arrive at an all-reduce spends the least time in it, whatever held it up.
void report_waiting(const RunView& run, const Training& training, ResultDraft& result) {
  const auto exchange_s = [](const TrainedRank& rank) { return rank.report.runs(kFp16Run).exchange_s(); };
  const TrainedRank& last =
      *std::min_element(training.ranks.begin(), training.ranks.end(),
                        [&](const auto& a, const auto& b) { return exchange_s(a) < exchange_s(b); });
  const double wait_s = median_over_ranks(training, kFp16Run, &v1::TrainingRun::exchange_s) - exchange_s(last);
  const double busy = median_over_ranks(
      training, kFp16Run, [](const v1::TrainingRun& each) { return 1 - each.exchange_s() / each.step_s(); });
  result.measure("scaling_efficiency", 100 * busy, "%");
  result.measure("awaited_rank", last.task->group().rank(), "");
  result.measure("wait", 1e3 * wait_s, "ms");
  result.note(fmt::format("the others wait {} ms a step for rank {}, {} of {}", rounded(1e3 * wait_s),
                          last.task->group().rank(), gpu_part_of(run, *last.task).component, last.task->node()));
  if (training.spec.time_sliced()) result.note("ranks share a GPU, so these rates say nothing of the hardware");
}

struct RankRates {
  std::vector<GpuTarget> gpus;
  std::vector<Rate> rates;
};

// In fp32, where the GPU and not the host's launches sets the pace.
RankRates compute_rates(const RunView& run, const std::vector<Training>& attempts) {
  std::map<std::pair<std::string, std::string>, std::vector<double>> by_gpu;
  for (const auto& training : attempts) {
    if (training.spec.time_sliced() || training.ranks.size() < 2) continue;
    for (const auto& [task, report] : training.ranks) {
      if (task->gpus().empty() || report.runs(kFp32Run).compute_s() <= 0) continue;
      by_gpu[{task->node(), task->gpus(0)}].push_back(report.batch() / report.runs(kFp32Run).compute_s());
    }
  }
  RankRates all;
  for (const auto& target : gpu_targets(run)) {
    const auto measured = by_gpu.find({target.node->name(), target.uuid});
    if (measured == by_gpu.end()) continue;
    all.gpus.push_back(target);
    // A millisecond of work is too little to drain a node for: gpu.gemm judges the GPU.
    all.rates.push_back({.node = target.node->name(),
                         .name = "compute",
                         .unit = "samples/s",
                         .attempts = measured->second,
                         .kind = target.gpu->model(),
                         .warn_at_most = true});
  }
  return all;
}

}  // namespace

void report_training_speed(const RunView& run, const Training& training, ResultDraft& result) {
  const auto& runs = training.ranks.front().report.runs();
  for (int each = 0; each < runs.size(); ++each) {
    const std::string precision = precision_name(runs[each].precision());
    const double rate = samples_per_s(training, each);
    result.measure("throughput_" + precision, rate, "samples/s");
    if (each != kFp32Run) result.measure("gain_" + precision, rate / samples_per_s(training, kFp32Run), "x");
  }
  result.measure("ranks", static_cast<double>(training.ranks.size()), "");
  if (training.ranks.size() > 1 && runs.size() > kFp16Run) report_waiting(run, training, result);
}

bool straggler_wants_retest(const RunView& run, const std::vector<Training>& attempts) {
  const auto judged = judge_rates(run, "amp.step", compute_rates(run, attempts).rates);
  return std::any_of(judged.begin(), judged.end(), [](const JudgedRate& rate) { return rate.wants_retest; });
}

void report_stragglers(const RunView& run, const std::vector<Training>& attempts, ResultDraft& result) {
  const auto [gpus, rates] = compute_rates(run, attempts);
  const auto judged = judge_rates(run, "amp.step", rates);
  for (size_t i = 0; i < rates.size(); ++i) {
    if (judged[i].status == v1::PASS) continue;
    result.find({.id = "amp.straggler",
                 .severity = v1::WARN,
                 .nodes = {rates[i].node},
                 .part = part_of(*gpus[i].gpu),
                 .summary = "the other ranks wait for this GPU in every training step",
                 .evidence = judged[i].evidence,
                 .fix = "check its clocks, power limit and cooling, and the load on the node's processors",
                 .action = v1::RETEST,
                 .explained_by = {"gpu.slow"},
                 .cause_is_on_own_node = true});
  }
}

}  // namespace muster
