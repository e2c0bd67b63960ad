#pragma once

#include <ctime>
#include <vector>

namespace muster {

std::vector<unsigned> cpus_of_this_process();

// Of the calling thread. False where that is not allowed.
bool pin_to_cpu(unsigned cpu);

double cpu_seconds(clockid_t clock);

}  // namespace muster
