#include "coordinator/inputs/policy.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "common/errors.h"
#include "common/text.h"
#include "coordinator/inputs/check_selection.h"
#include "coordinator/inputs/host_list.h"
#include "coordinator/inputs/profiles.h"
#include "coordinator/inputs/standard.h"
#include "coordinator/inputs/yaml.h"
#include "coordinator/inputs/yaml_file.h"

namespace muster {
namespace {

bool is_date(std::string_view text) {
  if (text.size() != sizeof "YYYY-MM-DD" - 1 || text[4] != '-' || text[7] != '-') return false;
  const auto part = [&](size_t at, size_t length) {
    return parse_number<unsigned>(text.substr(at, length)).value_or(0);
  };
  return std::chrono::year_month_day(std::chrono::year(static_cast<int>(part(0, 4))), std::chrono::month(part(5, 2)),
                                     std::chrono::day(part(8, 2)))
      .ok();
}

template <typename Thresholds>
void check_thresholds(const Thresholds& given) {
  for (const auto& [set, percent] : {std::pair{given.has_warn_percent(), given.warn_percent()},
                                     std::pair{given.has_fail_percent(), given.fail_percent()}}) {
    if (set && (percent < 1 || percent > 100))
      throw InputError(fmt::format("a threshold is a percentage from 1 to 100, not {}", percent));
  }
  if (given.has_warn_percent() && given.has_fail_percent() && given.warn_percent() > given.fail_percent()) {
    throw InputError("warn_percent is above fail_percent");
  }
}

void check_rate(v1::ExpectedRate& rate) {
  rate.set_check(known_check_id(rate.check()));
  rate.set_measurement(lower(rate.measurement()));
  if (rate.measurement().empty() || rate.value() <= 0) {
    throw InputError(fmt::format("the rate for {} needs a measurement, and a value above 0", rate.check()));
  }
}

void check_waiver(v1::Waiver& waiver) {
  waiver.set_finding(lower(waiver.finding()));
  if (waiver.finding().empty()) throw InputError("a waiver needs the id of a finding");
  if (!is_date(waiver.until())) {
    throw InputError(fmt::format("the waiver of {} needs its last day as `until: YYYY-MM-DD`, not {}", waiver.finding(),
                                 in_quotes(waiver.until())));
  }
}

void check_gpu_model(const v1::GpuModel& model) {
  if (model.names().empty() && model.model().empty()) throw InputError("a GPU model needs its name");
  for (const auto& rate : model.rates()) {
    const std::vector<std::string> known = {"fp64", "fp32", "tf32", "fp16", "bf16", "fp8", "memory"};
    if (std::find(known.begin(), known.end(), lower(rate.name())) == known.end()) {
      throw InputError(fmt::format("a GPU model has no rate {}, only {}", in_quotes(rate.name()), join(known, ", ")));
    }
    const auto is_share = [](bool set, double share) { return !set || (share > 0 && share <= 1); };
    if (rate.peak() <= 0 || !is_share(rate.has_healthy(), rate.healthy()) ||
        !is_share(rate.has_sustained(), rate.sustained())) {
      throw InputError(fmt::format("the rate {} needs a peak above 0; healthy and sustained are shares of it, up to 1",
                                   in_quotes(rate.name())));
    }
  }
}

void check_rdma(const v1::ExpectedRdma& row) {
  if (row.has_rate_gbit() && row.rate_gbit() <= 0) throw InputError("rdma: rate_gbit must be over 0");
}

void check_node_lists(const v1::Policy& policy) {
  constexpr size_t kMostNamesInAFile = 16 * kMaxHosts;
  size_t names = 0;
  const auto check_rows = [&](const auto& rows) {
    for (const auto& row : rows) {
      names += expand_host_list(row.nodes()).size();
      if (names > kMostNamesInAFile) throw InputError(fmt::format("it names more than {} nodes", kMostNamesInAFile));
    }
  };
  check_rows(policy.rates());
  check_rows(policy.waivers());
  check_rows(policy.rdma());
}

}  // namespace

v1::Policy read_policy(const std::filesystem::path& path) {
  v1::Policy policy;
  const std::string text = read_yaml_file(path);
  parse_yaml(text, path.string(), policy);
  try {
    if (trim(text).empty())
      throw InputError("the file is empty, as a failed copy leaves it; for the defaults, write {}");
    check_thresholds(policy.thresholds());
    check_node_lists(policy);
    for (auto& thresholds : *policy.mutable_check_thresholds()) {
      thresholds.set_check(known_check_id(thresholds.check()));
      check_thresholds(thresholds);
    }
    for (auto& rate : *policy.mutable_rates()) check_rate(rate);
    for (auto& waiver : *policy.mutable_waivers()) check_waiver(waiver);
    for (const auto& model : policy.gpu_models()) check_gpu_model(model);
    for (const auto& row : policy.rdma()) check_rdma(row);
    for (auto& profile : *policy.mutable_profiles()) check_profile(profile);
    if (policy.has_standard()) load_standard(path.parent_path(), *policy.mutable_standard());
    if (policy.has_oversubscription() && policy.oversubscription() < 1)
      throw InputError("oversubscription is 1 or more");
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", printable(path.string()), error.what()));
  }
  return policy;
}

}  // namespace muster
