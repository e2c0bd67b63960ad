// The entry that scripts/fuzz compiles. FUZZ_TARGET names the target, and its seeds are put in FUZZ_CORPUS.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "tests/fuzz/targets/target.h"

namespace {

const muster::FuzzTarget* chosen_target = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("FUZZ_TARGET");
  for (const auto& target : muster::fuzz_targets()) {
    if (name == nullptr) std::puts(target.name.c_str());
    if (name != nullptr && target.name == name) chosen_target = &target;
  }
  if (chosen_target == nullptr) std::exit(name == nullptr ? 0 : 2);
  const char* corpus = std::getenv("FUZZ_CORPUS");
  for (size_t index = 0; corpus != nullptr && index < chosen_target->seeds.size(); ++index)
    std::ofstream(std::filesystem::path(corpus) / ("seed" + std::to_string(index))) << chosen_target->seeds[index];
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  muster::feed(*chosen_target, {reinterpret_cast<const char*>(bytes), size});
  return 0;
}
