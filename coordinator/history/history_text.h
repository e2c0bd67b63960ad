#pragma once

#include <string>

#include "muster/v1/history.pb.h"

namespace muster {

// What `muster history` prints. The rates that are not slow are listed with `all_rates`, or where they are few.
std::string history_text(const v1::Past& past, bool all_rates, int64_t now);

}  // namespace muster
