#pragma once

#include <cstdint>
#include <cstdlib>

#include "common/text.h"

namespace muster {

inline uint64_t number_in_variable(const char* name, uint64_t usual) {
  const char* text = std::getenv(name);
  return parse_number<uint64_t>(text != nullptr ? text : "").value_or(usual);
}

// FUZZ_SEED and FUZZ_ROUNDS make another or a longer run.
inline uint64_t fuzz_seed() { return number_in_variable("FUZZ_SEED", 1); }
inline uint64_t fuzz_rounds(uint64_t usual) { return number_in_variable("FUZZ_ROUNDS", usual); }

}  // namespace muster
