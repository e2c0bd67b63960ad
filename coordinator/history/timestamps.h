// The history's times: RFC 3339 in messages, and Unix seconds in sums.
#pragma once

#include <cstdint>
#include <string>

namespace muster {

// Throws InputError.
int64_t unix_seconds(const std::string& timestamp);

std::string timestamp_of(int64_t seconds);

int64_t seconds_now();

// "45 s", "12 min", "5 h", "3 days".
std::string age_text(double seconds);

}  // namespace muster
