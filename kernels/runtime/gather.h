// All-gathers for a group as large as the job. Each task gets a few parts back, so the whole costs what the group's
// size does, and not its square. They wait for the whole group, and mix with TaskContext::all_gather under one key.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace muster {

struct Agreement {
  std::string first_part;
  bool all_alike = false;
};

// A barrier, a broadcast from rank 0, and a vote.
Agreement gather_agreement(const std::string& key, const std::string& part);

// The parts of these ranks, of which there is at least one. Further calls with the key only look them up.
std::vector<std::string> gather_from(const std::string& key, const std::string& part,
                                     const std::vector<uint32_t>& ranks);

}  // namespace muster
