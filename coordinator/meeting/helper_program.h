#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "common/unique_fd.h"
#include "coordinator/meeting/patience.h"

namespace muster {

// One of the user's programs, such as ssh. It has no terminal, so it asks nothing and Ctrl-C does not reach it.
class HelperProgram {
 public:
  // The first word is looked for on PATH. `stream` is its standard input and output. Throws std::system_error.
  HelperProgram(const std::vector<std::string>& words, const UniqueFd& stream);
  HelperProgram(const HelperProgram&) = delete;
  HelperProgram& operator=(const HelperProgram&) = delete;
  // Kills it, with its children.
  ~HelperProgram();

  // Its exit code, as a shell gives it; empty while it runs.
  std::optional<int> await_exit(const Patience& patience) const;
  // The end of its standard error, on one line.
  std::string complaint() const;

 private:
  pid_t pid_ = 0;
  UniqueFd errors_;
};

struct HelperAnswer {
  // Empty when it did not end in time.
  std::optional<int> code;
  std::string output;
  std::string complaint;
};

// Runs one to its end. Throws std::system_error.
HelperAnswer ask_helper(const std::vector<std::string>& words, const Patience& patience);

}  // namespace muster
