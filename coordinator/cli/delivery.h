#pragma once

#include <optional>
#include <string>

#include "coordinator/cli/command.h"
#include "muster/v1/record.pb.h"

namespace muster {

// --format and --output: of any result, and of a judged run, which has more formats.
Flags output_flags();
Flags report_flags();

// Where a command's result goes, and in what form. It is made before the run, so that a wrong flag or an
// unwritable file costs nothing.
class Delivery {
 public:
  // kJudgedRun goes with report_flags(). Any other result is text or JSON, and other formats are refused.
  enum class Of { kAnyResult, kJudgedRun };

  explicit Delivery(const Settings& settings, Of subject = Of::kAnyResult);

  bool wants_json() const { return format_ == "json"; }

  // To --output, else to standard output. If that file fails after all, standard output gets the result.
  void write(const std::string& content) const;

  // Writes a judged record, and saves it for --record. Returns the exit code of its verdict.
  int deliver(const v1::Record& record) const;

  // Keeps --record current during a long run.
  void save_progress(const v1::Record& unjudged);

 private:
  std::string draw(const v1::Record& record) const;

  std::string format_;
  std::optional<std::string> output_;
  std::optional<std::string> record_;
  double next_save_s_ = 5;
};

}  // namespace muster
