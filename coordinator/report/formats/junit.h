#pragma once

#include <string>

#include "muster/v1/record.pb.h"

namespace muster {

// A suite for each check, with a case for each node. It has a failure exactly when the verdict is NOT_READY, and a
// failure or an error unless it is READY.
std::string junit_report(const v1::Record& record);

}  // namespace muster
