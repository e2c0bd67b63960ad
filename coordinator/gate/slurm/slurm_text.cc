#include "coordinator/gate/slurm/slurm_text.h"

#include <algorithm>

#include "common/errors.h"
#include "common/text.h"
#include "coordinator/history/timestamps.h"
#include "coordinator/inputs/host_list.h"

namespace muster {
namespace {

// The value of the word KEY=VALUE in the line.
std::string slurm_field(std::string_view line, std::string_view key) {
  for (const auto& word : split(line)) {
    if (word.starts_with(key) && word.size() > key.size() && word[key.size()] == '=')
      return word.substr(key.size() + 1);
  }
  return "";
}

std::string slurm_time(std::string_view seconds) {
  const auto time = parse_number<uint32_t>(seconds);
  return time ? timestamp_of(*time) : "";
}

std::vector<std::string> gres_entries(std::string gres) {
  bool in_brackets = false;
  for (char& letter : gres) {
    if (letter == '(' || letter == ')') in_brackets = letter == '(';
    if (letter == ',' && !in_brackets) letter = ' ';
  }
  return split(gres);
}

// Slurm ends the first line of a reason with [user@time].
void read_slurm_reason(std::string_view text, SlurmNode& node) {
  const size_t bracket = text.rfind(" [");
  const size_t at = text.rfind('@');
  const bool is_signed = text.ends_with(']') && bracket != text.npos && at != text.npos && at > bracket;
  node.reason = is_signed ? text.substr(0, bracket) : text;
  if (is_signed) node.reason_given = slurm_time(text.substr(at + 1, text.size() - at - 2));
}

void read_slurm_node_line(std::string_view line, SlurmNode& node) {
  constexpr std::string_view kReason = "Reason=";
  if (line.starts_with("NodeAddr=")) node.address = slurm_field(line, "NodeAddr");
  if (line.starts_with("BootTime=")) node.booted = slurm_time(slurm_field(line, "BootTime"));
  if (line.starts_with(kReason)) read_slurm_reason(line.substr(kReason.size()), node);
  if (line.starts_with("State=")) {
    const auto words = split(slurm_field(line, "State"), "+*~#!%$@^-");
    node.state.insert(words.begin(), words.end());
  }
  if (line.starts_with("Gres=")) {
    if (const auto gpus = gpus_in_gres(slurm_field(line, "Gres"))) node.gpus = gpus->count;
  }
}

std::vector<std::string> slurm_names_or_none(const std::string& list) {
  try {
    return expand_host_names(list);
  } catch (const InputError&) {
    return {};
  }
}

bool has_any_state(const SlurmNode& node, std::string_view states) {
  return std::ranges::any_of(split(states), [&](const std::string& each) { return node.state.contains(each); });
}

}  // namespace

std::optional<GpuShare> gpus_in_gres(const std::string& gres) {
  std::optional<GpuShare> gpus;
  for (const auto& entry : gres_entries(gres)) {
    const size_t bracket = std::min(entry.find('('), entry.size());
    const auto words = split(entry.substr(0, bracket), ":");
    if (words.empty() || words[0] != "gpu") continue;
    const auto detail = split(entry.substr(bracket), "():");
    const auto indices = parse_gpu_indices(detail.size() == 2 && detail[0] == "IDX" ? detail[1] : "");
    if (!gpus) gpus.emplace();
    gpus->count += parse_number<uint16_t>(words.back()).value_or(std::max<size_t>(indices.size(), 1));
    gpus->indices.insert(gpus->indices.end(), indices.begin(), indices.end());
  }
  return gpus;
}

bool SlurmNode::out_of_service() const { return has_any_state(*this, "DRAIN DOWN FAIL FUTURE"); }

bool SlurmNode::only_drained() const {
  return state.contains("DRAIN") &&
         !has_any_state(*this, "DOWN FAIL FUTURE REBOOT REBOOT_REQUESTED REBOOT_ISSUED POWER_DOWN INVALID_REG");
}

bool SlurmNode::runs_no_job() const {
  return state.contains("IDLE") && !has_any_state(*this, "COMPLETING POWERED_DOWN POWERING_DOWN POWERING_UP");
}

bool SlurmNode::asleep() const { return has_any_state(*this, "POWERED_DOWN POWERING_DOWN POWERING_UP REBOOT_ISSUED"); }

std::vector<SlurmNode> parse_slurm_nodes(std::string_view text) {
  // The further lines of a reason are indented more than a field.
  constexpr std::string_view kDeeper = "    ";
  std::vector<SlurmNode> nodes;
  bool in_free_text = false;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    const std::string_view line = text.substr(start, end - start);
    if (line.starts_with("NodeName=")) {
      nodes.push_back({.name = slurm_field(line, "NodeName")});
      in_free_text = false;
    } else if (!nodes.empty() && line.starts_with(kDeeper) && !nodes.back().reason.empty()) {
      nodes.back().reason += " " + std::string(trim(line));
    } else if (!nodes.empty() && !in_free_text) {
      read_slurm_node_line(trim(line), nodes.back());
      in_free_text = trim(line).starts_with("Comment=") || trim(line).starts_with("Extra=");
    }
  }
  return nodes;
}

SlurmJob parse_slurm_job(std::string_view text) {
  // Past that many, lines that the owner wrote are only there to take time.
  size_t names_left = 4 * kMaxHosts;
  SlurmJob job;
  std::map<std::string, unsigned> mentions;
  for (const auto& line : split(text, "\n")) {
    if (line.starts_with("Requeue="))
      job.can_be_requeued = slurm_field(line, "Requeue") == "1" && slurm_field(line, "BatchFlag") != "0";
    if (!line.starts_with("Nodes=") || slurm_field(line, "CPU_IDs").empty()) continue;
    const auto names = slurm_names_or_none(slurm_field(line, "Nodes"));
    if (names.size() > names_left) return {.can_be_requeued = job.can_be_requeued};
    names_left -= names.size();
    const GpuShare share = gpus_in_gres(slurm_field(line, "GRES")).value_or(GpuShare());
    for (const auto& name : names) {
      if (++mentions[name] == 1) job.shares[name] = share;
    }
  }
  // Slurm's own line is always among them, so a second one is the owner's, or another task's.
  std::erase_if(job.shares, [&](const auto& entry) { return mentions.at(entry.first) > 1; });
  return job;
}

std::vector<std::string> parse_gpu_indices(std::string_view text) {
  constexpr size_t kMostIndices = 256;
  std::vector<std::string> indices;
  for (const auto& range : split(text, ",")) {
    const size_t dash = range.find('-');
    const auto first = parse_number<uint8_t>(range.substr(0, dash));
    const auto last = dash == range.npos ? first : parse_number<uint8_t>(range.substr(dash + 1));
    if (!first || !last || *last < *first) return {};
    for (unsigned index = *first; index <= *last; ++index) indices.push_back(std::to_string(index));
    if (indices.size() > kMostIndices) return {};
  }
  return indices;
}

}  // namespace muster
