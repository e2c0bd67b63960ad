// --history, for the commands that add to it and those that read it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "coordinator/cli/settings.h"
#include "muster/v1/record.pb.h"

namespace muster {

class History;

// Without the flag it does nothing. It is made before the run, so that a wrong file costs nothing.
class RunHistory {
 public:
  using Complaint = std::function<void(const std::string&)>;

  // Each method throws InputError, unless there is a `complain` to hand the message to.
  explicit RunHistory(const Settings& settings, Complaint complain = {});
  RunHistory(const RunHistory&) = delete;
  RunHistory& operator=(const RunHistory&) = delete;
  ~RunHistory();

  void give_baselines(v1::Record& fingerprinted);
  void keep(const v1::Record& judged);

 private:
  void attempt(const std::function<void()>& step) const;

  Complaint complain_;
  std::unique_ptr<History> history_;
};

// Throws InputError when the flag is missing.
std::string history_file(const Settings& settings);

// Unix seconds, from 2026-03-01, 2026-03-01T14:00 (both UTC), RFC 3339, or an age such as 7d. A day means its start,
// or with `day_end` its end.
std::optional<int64_t> parse_moment(const std::string& text, bool day_end = false);

}  // namespace muster
