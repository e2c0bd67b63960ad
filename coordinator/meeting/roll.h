// What the leader makes of those that have joined: whether to wait on, and who is missing.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "muster/v1/meeting.pb.h"

namespace muster {

// The leader's own comes first.
using Joins = std::vector<const v1::Join*>;

enum class Quorum {
  kShort,
  // Enough for some of them, and more may be on their way: an elastic job, or counts that differ or are not given.
  kOpen,
  kFull,
};

Quorum quorum_of(const Joins& joins);

// By the roster where that fits, else as "rank-2", else as "peer-3". Empty unless the quorum is short.
std::vector<std::string> missing_members(const Joins& joins, const std::vector<std::string>& roster,
                                         const std::function<std::vector<std::string>(const std::string&)>& resolve);

// Pods that share a node are "NODE/POD", since "NODE-2" could be another node's name.
std::vector<std::string> member_names(const Joins& joins);

// A name that was already taken gets "-2", "-3" and so on.
std::vector<std::string> unique_names(const std::vector<std::string>& names);

// The variables that all who bring an agent have, with the same value.
std::vector<v1::Variable> common_variables(const Joins& joins);

}  // namespace muster
