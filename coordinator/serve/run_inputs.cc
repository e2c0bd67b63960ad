#include "coordinator/serve/run_inputs.h"

#include <algorithm>

#include "common/errors.h"
#include "coordinator/checks/check.h"
#include "coordinator/cli/check_options.h"
#include "coordinator/cli/launch_options.h"
#include "coordinator/cli/run_options.h"
#include "coordinator/inputs/check_selection.h"

namespace muster {
namespace {

constexpr double kLongRunSeconds = 900;

void set_words(Settings& settings, const std::string& flag,
               const google::protobuf::RepeatedPtrField<std::string>& words) {
  if (!words.empty()) settings.set(flag, {words.begin(), words.end()}, Settings::Source::kFlag, flag);
}

void choose_requested_checks(const v1::RunRequest& request, v1::Inputs& inputs) {
  for (auto& check : *inputs.mutable_checks()) check = known_check_id(check);
  if (!inputs.checks().empty()) {
    // The caller chose them without knowing of a count in the server's settings.
    const bool counts_gpus = inputs.has_expect_gpus() || inputs.policy().has_expect_gpus();
    if (counts_gpus && std::ranges::count(inputs.checks(), "gpu.inventory") == 0) inputs.add_checks("gpu.inventory");
    return;
  }
  Settings choice;
  set_words(choice, "only", request.only());
  set_words(choice, "skip", request.skip());
  choose_checks(choice, inputs);
  if (inputs.launches().empty()) read_launches(choice, inputs);
}

void settle_level_and_times(v1::Inputs& inputs) {
  constexpr double kQuickSeconds = 50;
  constexpr double kLongestSeconds = 31 * 86400;
  if (!v1::Level_IsValid(inputs.level())) throw InputError("there is no such level");
  if (inputs.level() == v1::LEVEL_UNSPECIFIED) inputs.set_level(v1::QUICK);
  if (inputs.level() != v1::SOAK) inputs.clear_soak_s();
  if (inputs.level() == v1::SOAK && !(inputs.soak_s() > 0)) throw InputError("a soak needs soak_s");
  if (inputs.timeout_s() == 0)
    inputs.set_timeout_s(inputs.level() == v1::QUICK ? kQuickSeconds : inputs.soak_s() + kLongRunSeconds);
  const bool sound = inputs.timeout_s() > inputs.soak_s() && inputs.timeout_s() <= kLongestSeconds;
  if (!sound) throw InputError("timeout_s must be above 0 and soak_s, and up to 31 days");
}

}  // namespace

v1::Inputs periodic_inputs(const Settings& settings) {
  constexpr uint32_t kMostPairs = 32768;
  v1::Inputs inputs = remote_inputs_of(settings);
  choose_checks(settings, inputs);
  read_launches(settings, inputs);
  inputs.set_skip_busy(true);
  inputs.set_most_pairs(settings.count("most-pairs", 1, kMostPairs).value_or(0));
  if (!settings.has("timeout")) inputs.set_timeout_s(inputs.soak_s() + kLongRunSeconds);
  return inputs;
}

v1::Inputs requested_inputs(const Settings& settings, const v1::RunRequest& request) {
  const v1::Inputs site = remote_inputs_of(settings);
  v1::Inputs inputs = request.inputs();
  inputs.set_run_id(site.run_id());
  inputs.set_started(site.started());
  inputs.set_seed(site.seed());
  inputs.set_muster_version(site.muster_version());
  inputs.clear_local();
  inputs.clear_within_job();
  inputs.clear_baselines();
  inputs.clear_untested();
  if (!inputs.job().root().empty()) throw InputError("a server checks nodes, and no tree");

  if (!inputs.has_policy()) *inputs.mutable_policy() = site.policy();
  if (inputs.topology().empty()) *inputs.mutable_topology() = site.topology();
  if (inputs.rails().empty()) *inputs.mutable_rails() = site.rails();
  if (inputs.env().empty()) *inputs.mutable_env() = site.env();
  if (inputs.job().ByteSizeLong() == 0) *inputs.mutable_job() = site.job();
  if (!inputs.has_expect_gpus() && site.has_expect_gpus()) inputs.set_expect_gpus(site.expect_gpus());
  inputs.set_fail_on_warn(inputs.fail_on_warn() || site.fail_on_warn());
  settle_level_and_times(inputs);
  choose_requested_checks(request, inputs);
  return inputs;
}

void fit_to_cap(v1::Inputs& inputs, size_t nodes, bool timeout_is_given) {
  constexpr double kSecondsForEachWave = 120;
  const size_t most = inputs.most_pairs();
  if (most == 0 || nodes <= 2 * most) return;
  auto& checks = *inputs.mutable_checks();
  const auto is_collective = [](const std::string& id) {
    const Stage stage = find_check(id)->stage;
    return stage == Stage::kMpi || stage == Stage::kNccl || stage == Stage::kLaunch || id == "amp.step";
  };
  checks.erase(std::remove_if(checks.begin(), checks.end(), is_collective), checks.end());
  if (checks.empty()) throw InputError("the checks are all collectives, and the nodes are more than the pairs allow");
  const size_t waves = nodes / (2 * most);
  if (!timeout_is_given) inputs.set_timeout_s(inputs.timeout_s() + kSecondsForEachWave * static_cast<double>(waves));
}

}  // namespace muster
