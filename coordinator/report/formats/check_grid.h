// What each check says of each node.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "muster/v1/record.pb.h"

namespace muster {

// In rising gravity. kInvolved: it took part in a result that is not good, and is not blamed for that.
enum class Mark : uint8_t { kNone, kSkipped, kPass, kInvolved, kWarn, kError, kFail };

Mark mark_of(v1::Status status);

struct GridCell {
  Mark mark = Mark::kNone;
  // The check's results that the node took part in, and its findings that blame the node.
  std::vector<const v1::Result*> results;
  std::vector<const v1::Finding*> findings;
};

struct GridColumn {
  std::string check;
  // One for each of the record's nodes.
  std::vector<GridCell> cells;
  // Those that blame no node.
  std::vector<const v1::Finding*> shared_findings;
};

// In the order in which the checks ran. The record must outlive it.
std::vector<GridColumn> check_grid(const v1::Record& record);

}  // namespace muster
