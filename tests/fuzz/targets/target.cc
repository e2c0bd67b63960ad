#include "tests/fuzz/targets/target.h"

#include <stdexcept>

#include "common/errors.h"
#include "common/text.h"
#include "tests/support/file_tree.h"

namespace muster {
namespace {

std::vector<FuzzTarget>& fuzz_registry() {
  static std::vector<FuzzTarget> targets;
  return targets;
}

}  // namespace

FuzzRegistration::FuzzRegistration(FuzzTarget target) { fuzz_registry().push_back(std::move(target)); }

const std::vector<FuzzTarget>& fuzz_targets() { return fuzz_registry(); }

bool feed(const FuzzTarget& target, const std::string& input) {
  try {
    target.read(input);
    return true;
  } catch (const InputError& refusal) {
    must(printable(refusal.what()) == refusal.what(), "a refusal is one printable line: " + printable(refusal.what()));
    return false;
  }
}

void must(bool holds, std::string_view property) {
  if (!holds) throw std::logic_error("it is not true that " + std::string(property));
}

std::filesystem::path as_file(const std::string& content) {
  static const FileTree kFolder;
  std::filesystem::remove(kFolder.root() / "input");  // some file systems flush a file that is overwritten
  return kFolder.write("input", content);
}

}  // namespace muster
