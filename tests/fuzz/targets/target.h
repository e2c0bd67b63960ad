// A parser under test. A target may refuse its input with InputError. Any other exception, a crash, or a hang is a bug.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace muster {

struct FuzzTarget {
  std::string name;
  // Good inputs, from which the others are made.
  std::vector<std::string> seeds;
  void (*read)(const std::string& input);
};

class FuzzRegistration {
 public:
  explicit FuzzRegistration(FuzzTarget target);
};

const std::vector<FuzzTarget>& fuzz_targets();

// False when the input was refused. A refusal must be one printable line.
bool feed(const FuzzTarget& target, const std::string& input);

// Throws std::logic_error.
void must(bool holds, std::string_view property);

// A file with this content, until the next call.
std::filesystem::path as_file(const std::string& content);

}  // namespace muster
