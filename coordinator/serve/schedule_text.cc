#include "coordinator/serve/schedule_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/text.h"
#include "coordinator/history/timestamps.h"
#include "coordinator/inputs/host_list.h"

namespace muster {

std::string schedule_text(const v1::Schedule& schedule, int64_t now) {
  if (schedule.every_s() <= 0) return "";
  const auto seconds_until = [&](std::string_view time) {
    return static_cast<double>(unix_seconds(std::string(time)) - now);
  };
  const double wait_s = schedule.next_run().empty() ? 0 : std::max(0.0, seconds_until(schedule.next_run()));
  std::string text = fmt::format("\nIdle nodes are checked every {}; {}.\n", age_text(schedule.every_s()),
                                 schedule.running_id().empty() ? "next in " + age_text(wait_s) : "a run is going");
  if (!schedule.trouble().empty())
    text += fmt::format("The last try stored nothing: {}.\n", printable(schedule.trouble()));

  std::map<std::pair<std::string, std::string>, std::vector<std::string>> alike;
  for (const auto& each : schedule.untested()) {
    const std::string age = each.last_checked().empty()
                                ? "never checked"
                                : fmt::format("last checked {} ago", age_text(-seconds_until(each.last_checked())));
    alike[{printable(each.reason()), age}].push_back(printable(each.node()));
  }
  for (const auto& [why, nodes] : alike)
    text += fmt::format("Untested  {}: {}; {}\n", fold_host_names(nodes), why.first, why.second);
  return text;
}

}  // namespace muster
