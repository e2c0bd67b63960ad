#include "coordinator/gate/drain_reason.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/numbers.h"
#include "common/text.h"

namespace muster {
namespace {

// The end of a reason. It tells an edit from the original, and is no secret.
std::string seal_of_reason(const std::string& node, std::string_view unsealed) {
  uint64_t sum = 0;
  for (const char letter : fmt::format("{} {}", node, unsealed))
    sum = scramble(sum + static_cast<unsigned char>(letter));
  return fmt::format("; {:06x}]", sum >> 40U);
}

std::string one_plain_word(std::string_view text) {
  constexpr size_t kLongestId = 40;
  const auto words = split(plain_text(text, kLongestId), " ,");
  return words.empty() ? "unknown" : join(words, "_");
}

std::string name_of_level(v1::Level level) { return lower(v1::Level_Name(level)); }

}  // namespace

std::string write_drain_reason(const std::string& node, const NodeFaults& faults) {
  constexpr size_t kLongestAccount = 120;
  std::map<std::string, v1::Level> checks;
  for (const auto& [finding, level] : faults) {
    auto& highest = checks[one_plain_word(finding.check())];
    highest = std::clamp(level, std::max(highest, v1::QUICK), v1::SOAK);
  }
  std::vector<std::string> failed;
  for (const auto& [check, level] : checks) failed.push_back(fmt::format("{} at {}", check, name_of_level(level)));
  const v1::Finding& gravest = faults.front().finding;
  const std::string unsealed = fmt::format("{}{} [{}; {}", kReasonStart, plain_account(gravest, kLongestAccount),
                                           one_plain_word(gravest.id()), join(failed, ", "));
  return unsealed + seal_of_reason(node, unsealed);
}

std::optional<DrainReason> read_drain_reason(const std::string& node, const std::string& text) {
  const std::string unsealed = text.substr(0, text.rfind(';'));
  if (!text.starts_with(kReasonStart) || text != unsealed + seal_of_reason(node, unsealed)) return std::nullopt;
  const auto parts = split(unsealed.substr(unsealed.rfind('[') + 1), ";");
  if (parts.size() != 2) return std::nullopt;
  DrainReason reason{.finding_id = parts[0]};
  for (const auto& failed : split(parts[1], ",")) {
    const auto words = split(failed);
    for (const auto level : {v1::QUICK, v1::STANDARD, v1::SOAK}) {
      if (words.back() == name_of_level(level)) reason.checks[words.front()] = level;
    }
  }
  return reason;
}

}  // namespace muster
