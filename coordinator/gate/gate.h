#pragma once

#include <future>
#include <string>
#include <vector>

#include "coordinator/gate/gate_options.h"
#include "coordinator/gate/slurm/slurm.h"
#include "coordinator/gate/verdict_source.h"

namespace muster {

// No crash, missing library or shell error gives this code, so a script can pass on it alone.
inline constexpr int kStopJobExit = 10;
inline constexpr int kNpdProblemExit = 1;
inline constexpr int kNpdUnknownExit = 2;
// What is left of its 80 beside the line feed.
inline constexpr size_t kNpdMessageBytes = 79;

// Standard output, and --log, since Slurm throws away what a prolog prints.
class GateLog {
 public:
  explicit GateLog(const Settings& settings);
  void say(const std::string& line) const;
  // To the file alone.
  void note(const std::string& line) const;

 private:
  std::string file_;
  std::string speaker_;
};

// What one call of `muster gate` works with.
struct Gate {
  const Settings& settings;
  const GateOptions& options;
  VerdictSource& source;
  const Slurm& slurm;
  const GateLog& log;
  Patience patience;
};

// The job's nodes, which Slurm is asked for while the source opens.
using ShownNodes = std::future<std::vector<SlurmNode>>;

// Each returns the exit code, and throws for Muster's own failure.
int gate_slurm_controller(const Gate& gate, ShownNodes shown);
int gate_slurm_prolog(const Gate& gate);
int gate_slurm_health(const Gate& gate);
int gate_node_problem_detector(const Gate& gate);

}  // namespace muster
