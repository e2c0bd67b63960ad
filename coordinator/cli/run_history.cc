#include "coordinator/cli/run_history.h"

#include <algorithm>
#include <cctype>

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

}  // namespace muster
