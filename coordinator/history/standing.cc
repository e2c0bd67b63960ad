#include "coordinator/history/standing.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>

#include "common/text.h"
#include "coordinator/history/timestamps.h"
#include "coordinator/history/verdicts.h"
#include "coordinator/judge/attendance.h"

namespace muster {
namespace {

// Past this, a verdict from the future shows a clock that was set back, and its age is unknown.
constexpr int64_t kClockSlackSeconds = 300;

std::string why_expired(const v1::KeptNode& kept, const v1::StoredVerdict& verdict,
                        const v1::StandingQuery::Node& asked, double max_age_s, int64_t now) {
  if (!verdict.expired().empty()) return verdict.expired();
  const int64_t checked = unix_seconds(verdict.checked());
  if ((!asked.boot_id().empty() && asked.boot_id() != kept.boot_id()) ||
      (!asked.booted().empty() && unix_seconds(asked.booted()) > checked))
    return "the node has rebooted";
  const auto age = static_cast<double>(now - checked);
  if (age < -kClockSlackSeconds) return "the clock has been set back";
  return max_age_s > 0 && age > max_age_s ? fmt::format("it is {} old", age_text(age)) : "";
}

// Empty when a device is not known.
std::optional<std::set<uint32_t>> wanted_gpus(const v1::KeptNode& kept, const v1::StandingQuery::Node& asked) {
  std::set<uint32_t> wanted;
  for (const auto& [index, uuid] : kept.gpu_uuids()) {
    const auto names_it = [&, at = index, id = lower(uuid)](const std::string& device) {
      return parse_number<uint32_t>(device) == at || (device.size() > 4 && id.starts_with(lower(device)));
    };
    if (asked.devices().empty() || std::ranges::any_of(asked.devices(), names_it)) wanted.insert(index);
  }
  const std::set<std::string> distinct(asked.devices().begin(), asked.devices().end());
  if (wanted.size() < distinct.size()) return std::nullopt;
  return wanted;
}

bool ran_on_rails_of(const v1::StandingQuery& query, const v1::VerdictScope& scope) {
  const auto named = split(scope.rails(), ",");
  const auto was_named = [&](const std::string& rail) { return std::ranges::count(named, rail) > 0; };
  const auto& wanted = query.rails().names();
  return !query.has_rails() || (wanted.empty() ? named.empty() : std::ranges::all_of(wanted, was_named));
}

class Coverage {
 public:
  Coverage(const v1::KeptNode& kept, const v1::NodeStanding& standing, const v1::StandingQuery::Node& asked,
           const v1::StandingQuery& query)
      : kept_(kept), standing_(standing), asked_(asked), query_(query) {}

  // Why the check's verdicts do not answer the query; empty when they do.
  std::string gap_in(const std::string& check, std::set<uint32_t> gpus) {
    std::string gap = fmt::format("{} has not run", check);
    bool answered = false;
    for (int each = 0; each < standing_.verdicts_size(); ++each) {
      const auto& verdict = standing_.verdicts(each);
      const auto& scope = kept_.verdicts(each).scope();
      if (verdict.check() != check) continue;
      if (const auto why = why_not_counted(verdict, scope); !why.empty()) {
        gap = fmt::format("{}: {}", check, why);
        continue;
      }
      const auto is_wanted = [&](uint32_t gpu) { return gpus.contains(gpu); };
      if (verdict.status() == v1::ERROR) {
        const bool of_one_gpu = verdict.component().starts_with("GPU ") && !asked_.devices().empty();
        if (!of_one_gpu || std::ranges::any_of(scope.gpus(), is_wanted)) return check + " could not be measured";
        continue;
      }
      answered = true;
      measured_ = measured_ || was_measured(verdict.status());
      if (!scope.some_gpus()) gpus.clear();
      for (const uint32_t gpu : scope.gpus()) gpus.erase(gpu);
    }
    if (!answered) return gap;
    return gpus.empty() ? "" : fmt::format("{} has no verdict on GPU {}", check, *gpus.begin());
  }

  bool anything_measured() const { return measured_; }

 private:
  std::string why_not_counted(const v1::StoredVerdict& verdict, const v1::VerdictScope& scope) const {
    if (!verdict.expired().empty()) return verdict.expired();
    if (verdict.level() < query_.level()) return "it ran at a lower level";
    if (scope.alone() && query_.nodes_size() > 1) return "it ran on this node alone";
    if (!query_.checks().empty() && uses_rails(verdict.check()) && !ran_on_rails_of(query_, scope))
      return "it ran with other --rails";
    return scope.shared() && asked_.devices().empty() ? "it ran beside other jobs" : "";
  }

  const v1::KeptNode& kept_;
  const v1::NodeStanding& standing_;
  const v1::StandingQuery::Node& asked_;
  const v1::StandingQuery& query_;
  bool measured_ = false;
};

// With none asked for: those that have a verdict that counts or, where none has, all.
std::set<std::string> checks_to_cover(const v1::NodeStanding& standing, const v1::StandingQuery& query) {
  std::set<std::string> checks(query.checks().begin(), query.checks().end());
  std::erase_if(checks, [](const std::string& check) { return check.starts_with("launch."); });
  for (const bool only_counting : {true, false}) {
    if (!checks.empty() || !query.checks().empty()) break;
    for (const auto& verdict : standing.verdicts()) {
      if (!only_counting || (verdict.expired().empty() && verdict.level() >= query.level()))
        checks.insert(verdict.check());
    }
  }
  return checks;
}

std::string why_not_ready(const v1::KeptNode& kept, const v1::NodeStanding& standing,
                          const v1::StandingQuery::Node& asked, const v1::StandingQuery& query) {
  if (kept.verdicts().empty()) return "it has never been checked";
  for (const auto& verdict : standing.verdicts()) {
    if (verdict.check() == kAttendanceCheck && verdict.expired().empty() && !verdict.findings().empty())
      return verdict.findings(0).summary();
  }
  const auto gpus = wanted_gpus(kept, asked);
  if (!gpus) return "it had no such GPU when it was checked";
  Coverage coverage(kept, standing, asked, query);
  for (const auto& check : checks_to_cover(standing, query)) {
    if (auto gap = coverage.gap_in(check, *gpus); !gap.empty()) return gap;
  }
  return coverage.anything_measured() ? "" : "nothing was measured";
}

}  // namespace

v1::NodeStanding standing_of(const v1::KeptNode& kept, const v1::StandingQuery::Node& asked,
                             const v1::StandingQuery& query, int64_t now) {
  v1::NodeStanding standing;
  standing.set_node(asked.name());
  standing.set_last_checked(kept.checked());
  bool failed = false;
  for (const auto& each : kept.verdicts()) {
    auto& verdict = *standing.add_verdicts() = each.verdict();
    verdict.set_expired(why_expired(kept, verdict, asked, query.max_age_s(), now));
    failed = failed || (verdict.status() == v1::FAIL && verdict.expired().empty());
  }
  if (!failed) standing.set_reason(why_not_ready(kept, standing, asked, query));
  const v1::Verdict unless_failed = standing.reason().empty() ? v1::READY : v1::INCONCLUSIVE;
  standing.set_verdict(failed ? v1::NOT_READY : unless_failed);
  return standing;
}

}  // namespace muster
