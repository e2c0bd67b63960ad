#include <fmt/core.h>

#include <cstdio>
#include <fstream>

#include "common/text.h"
#include "coordinator/gate/gate.h"
#include "coordinator/history/timestamps.h"

namespace muster {

GateLog::GateLog(const Settings& settings) : speaker_(printable(settings.text("for").value_or("gate"))) {
  if (const auto files = settings.all("log"); !files.empty()) file_ = files.back();
  if (const auto job = slurm_variable("SLURM_JOB_ID"); !job.empty()) speaker_ += ", job " + printable(job);
}

void GateLog::say(const std::string& line) const {
  std::puts(printable(line).c_str());
  std::fflush(stdout);
  note(line);
}

void GateLog::note(const std::string& line) const {
  if (file_.empty()) return;
  // In one write, since other gates add to it too.
  std::ofstream file(file_, std::ios::app);
  file << fmt::format("{} {}: {}\n", timestamp_of(seconds_now()), speaker_, printable(line)) << std::flush;
  if (!file) std::fprintf(stderr, "muster: cannot write %s\n", printable(file_).c_str());
}

}  // namespace muster
