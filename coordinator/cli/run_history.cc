#include "coordinator/cli/run_history.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <limits>

#include "common/errors.h"
#include "common/text.h"
#include "coordinator/history/history.h"
#include "coordinator/history/timestamps.h"
#include "coordinator/inputs/duration.h"

namespace muster {

RunHistory::RunHistory(const Settings& settings, Complaint complain) : complain_(std::move(complain)) {
  if (const auto file = settings.text("history"))
    attempt([&] { history_ = std::make_unique<History>(*file, History::Access::kWrite); });
}

RunHistory::~RunHistory() = default;

void RunHistory::give_baselines(v1::Record& fingerprinted) {
  if (history_) attempt([&] { history_->give_baselines(fingerprinted); });
}

void RunHistory::keep(const v1::Record& judged) {
  if (history_) attempt([&] { history_->add(judged); });
}

void RunHistory::attempt(const std::function<void()>& step) const {
  try {
    step();
  } catch (const InputError& error) {
    if (!complain_) throw;
    complain_(error.what());
  }
}

std::string history_file(const Settings& settings) {
  const auto file = settings.text("history");
  if (!file) throw InputError("name the file with --history; `muster check --history FILE` starts one");
  return *file;
}

std::optional<int64_t> parse_moment(const std::string& text, bool day_end) {
  std::string time(trim(text));
  if (const auto age = parse_duration(time)) return seconds_now() - static_cast<int64_t>(std::min(*age, 1e9));
  for (char& letter : time) letter = letter == ' ' ? 'T' : static_cast<char>(std::toupper(letter));
  if (time.size() == std::string_view("2026-03-01").size()) time += day_end ? "T23:59:59" : "T00:00";
  if (time.size() == std::string_view("2026-03-01T14:00").size()) time += day_end ? ":59" : ":00";
  if (time.size() == std::string_view("2026-03-01T14:00:00").size()) time += 'Z';
  try {
    return unix_seconds(time);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

v1::Record stored_run(const Settings& settings, const std::string& which, const std::string& node) {
  constexpr size_t kShortestId = 6;  // so that 12d is an age
  const std::string file = history_file(settings);
  const History history(file, History::Access::kRead);
  const bool is_last = lower(which) == "last";
  const bool is_id = which.size() >= kShortestId &&
                     std::ranges::all_of(which, [](unsigned char letter) { return std::isxdigit(letter) != 0; });
  const auto moment = is_last ? std::numeric_limits<int64_t>::max() : parse_moment(which, true);
  std::string id = is_last ? "" : lower(which);
  if (!node.empty() && !is_id && moment) {
    id = history.run_of(node, *moment);
    if (id.empty())
      throw InputError(fmt::format("{} has no run of {} by {}", printable(file), in_quotes(node), in_quotes(which)));
  }
  auto record = which.empty() ? std::nullopt : history.record(id);
  if (!record) {
    throw InputError(fmt::format("{} has no record of the run {}, or keeps it no longer; `muster history` lists runs",
                                 printable(file), in_quotes(id.empty() ? which : id)));
  }
  return std::move(*record);
}

}  // namespace muster
