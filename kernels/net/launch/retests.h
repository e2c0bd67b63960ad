#pragma once

#include <chrono>
#include <vector>

#include "kernels/net/launch/calls.h"
#include "kernels/runtime/worker.h"

namespace muster {

// Makes the calls, and with the whole group repeats those that failed. A firewall lets none of them through the next
// time, while busy nodes answer more with each round. Returns once no task of the group calls any more.
// In a large group rank 0 alone hears how all have fared, and tells the others.
void make_calls_with_retests(std::vector<RehearsedCall>& calls, std::chrono::milliseconds patience, bool large_group,
                             TaskContext& context);

}  // namespace muster
