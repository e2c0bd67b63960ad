#include "coordinator/checks/gpu/xid_meaning.h"

#include <fmt/core.h>

#include <algorithm>

#include "coordinator/inputs/yaml.h"

namespace muster {
namespace {

const v1::XidTable::Row* find_xid_row(const v1::XidEvent& event) {
  for (const auto& row : event.from_switch() ? xid_table().sxids() : xid_table().xids()) {
    if (std::find(row.codes().begin(), row.codes().end(), event.code()) != row.codes().end()) return &row;
  }
  return nullptr;
}

XidKind kind_of(const v1::XidEvent& event, const v1::XidTable::Row* row) {
  if (event.fatal() || event.message().find("Shutting Down") != std::string::npos) return XidKind::kSerious;
  // "GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)"
  if (event.message().find("to 0x0 (None)") != std::string::npos) return XidKind::kHarmless;
  if (row == nullptr || row->kind() == "suspect") return XidKind::kSuspect;
  if (row->kind() != "serious") return XidKind::kHarmless;
  return event.has_fatal() ? XidKind::kSuspect : XidKind::kSerious;
}

std::string usual_xid_fix(const v1::XidEvent& event, XidKind kind) {
  if (kind != XidKind::kSerious) return "watch for more; if it keeps coming, run --level standard on this node";
  return event.from_switch() ? "reset all GPUs and NVSwitches or reboot the node, and read the fabric manager's log"
                             : "reset the GPU or reboot the node; if it happens again, replace the GPU";
}

}  // namespace

const v1::XidTable& xid_table() {
  static const auto table = [] {
    v1::XidTable parsed;
    parse_yaml(
#include "data/xid_codes.yaml.inc"
        , "xid_codes.yaml", parsed);
    return parsed;
  }();
  return table;
}

XidMeaning meaning_of(const v1::XidEvent& event) {
  const auto* row = find_xid_row(event);
  const XidKind kind = kind_of(event, row);
  return {.kind = kind,
          .title = fmt::format("{} {}: {}", event.from_switch() ? "SXid" : "Xid", event.code(),
                               row != nullptr ? row->meaning() : "an error that Muster's table does not have"),
          .fix = row != nullptr && !row->fix().empty() ? row->fix() : usual_xid_fix(event, kind)};
}

}  // namespace muster
