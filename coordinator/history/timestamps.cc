#include "coordinator/history/timestamps.h"

#include <fmt/core.h>
#include <google/protobuf/util/time_util.h>

#include <ctime>

#include "common/errors.h"
#include "common/text.h"

namespace muster {

using google::protobuf::util::TimeUtil;

int64_t unix_seconds(const std::string& timestamp) {
  google::protobuf::Timestamp time;
  if (!TimeUtil::FromString(timestamp, &time))
    throw InputError(fmt::format("{} is not a time such as 2026-03-01T14:00:00Z", in_quotes(timestamp)));
  return time.seconds();
}

std::string timestamp_of(int64_t seconds) { return TimeUtil::ToString(TimeUtil::SecondsToTimestamp(seconds)); }

int64_t seconds_now() { return std::time(nullptr); }

std::string age_text(double seconds) {
  if (seconds < 120) return fmt::format("{:.0f} s", seconds);
  if (seconds < 7200) return fmt::format("{:.0f} min", seconds / 60);
  return seconds < 2 * 86400 ? fmt::format("{:.0f} h", seconds / 3600) : fmt::format("{:.0f} days", seconds / 86400);
}

}  // namespace muster
