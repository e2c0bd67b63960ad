#include "coordinator/report/ready_hosts.h"

#include <optional>

#include "common/errors.h"
#include "common/text.h"
#include "coordinator/inputs/host_list.h"

namespace muster {
namespace {

std::optional<std::string> as_host(std::string_view text) {
  try {
    return parse_host(text).label();
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::string host_as_given(const v1::Record& record, const v1::Node& node) {
  constexpr std::string_view kOverSsh = "ssh:";
  const std::string_view address = node.address();
  if (record.inputs().within_job()) {
    // Each came with its host name, which gets a number where two have the same.
    const bool made_up = node.name().starts_with(node.fingerprint().os().hostname() + "-") || !as_host(node.name());
    return made_up ? as_host(address).value_or(node.name()) : node.name();
  }
  if (const auto dialled = as_host(address)) return *dialled;
  return address.starts_with(kOverSsh) ? std::string(address.substr(kOverSsh.size())) : node.name();
}

}  // namespace

std::string ready_hosts_as_given(const v1::Record& record) {
  std::vector<std::string> hosts;
  for (const auto& node : record.nodes()) {
    if (node.verdict() == v1::READY) hosts.push_back(host_as_given(record, node));
  }
  return printable(fold_host_names(hosts));
}

}  // namespace muster
