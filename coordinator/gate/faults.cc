#include "coordinator/gate/faults.h"

#include <algorithm>
#include <array>

#include "common/text.h"

namespace muster {
namespace {

constexpr auto kWrongValueFindings = std::to_array<std::string_view>(
    {"gpu.wrong_product", "gpu.odd_product", "gpu.products_differ", "gpu.wrong_sm", "gpu.wrong_copy",
     "gpu.wrong_memory", "gpu.wrong_inference", "gpu.p2p_wrong_copy", "host.memory_corrupt", "net.wrong_data",
     "allreduce.wrong_value", "amp.replicas_differ", "amp.loss_strays", "amp.loss_stuck", "amp.wrong_skip"});

bool is_plain_letter(char letter) {
  return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         std::string_view(".,:%/+-_").find(letter) != std::string_view::npos;
}

}  // namespace

bool is_wrong_value(std::string_view finding_id) { return std::ranges::count(kWrongValueFindings, finding_id) > 0; }

void put_gravest_first(NodeFaults& faults) {
  std::ranges::stable_sort(faults, std::greater(), [](const NodeFault& fault) {
    return std::pair(fault.finding.action() == v1::DRAIN, is_wrong_value(fault.finding.id()));
  });
}

NodeFaults those_that_drain(NodeFaults faults) {
  std::erase_if(faults, [](const NodeFault& fault) { return fault.finding.action() != v1::DRAIN; });
  return faults;
}

std::string plain_text(std::string_view text, size_t most_bytes) {
  constexpr std::string_view kCut = "...";
  std::string plain;
  for (const char letter : text) {
    if (letter != '\'') plain += is_plain_letter(letter) ? letter : ' ';
  }
  plain = join(split(plain), " ");
  return plain.size() <= most_bytes ? plain : plain.substr(0, most_bytes - kCut.size()).append(kCut);
}

std::string plain_account(const v1::Finding& finding, size_t most_bytes) {
  const bool names_its_part = finding.summary().find(finding.component()) != std::string::npos;
  return plain_text(names_its_part ? finding.summary() : finding.component() + ": " + finding.summary(), most_bytes);
}

}  // namespace muster
