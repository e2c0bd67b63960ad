// Slurm, through scontrol and squeue on PATH. No shell comes between.
#pragma once

#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "coordinator/gate/slurm/slurm_text.h"
#include "coordinator/meeting/patience.h"

namespace muster {

class NoSlurmCommand : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Each method throws std::runtime_error when Slurm refuses, or is late.
class Slurm {
 public:
  // It changes the environment, so make it before any thread starts.
  explicit Slurm(Patience patience);

  // In the order given.
  std::vector<SlurmNode> nodes(const std::vector<std::string>& names) const;
  std::vector<SlurmNode> all_nodes() const;

  // The job that this process is a prolog of.
  SlurmJob job() const;
  // Those of the nodes that hold another job as well.
  std::set<std::string> nodes_with_other_jobs(const std::vector<std::string>& names) const;

  void drain(const SlurmNode& node, const std::string& reason) const;
  void undrain(const SlurmNode& node) const;

 private:
  std::string ask(const std::vector<std::string>& words) const;

  Patience patience_;
};

// "" when it is not set.
std::string slurm_variable(const char* name);

}  // namespace muster
