// Findings that differ only in their node are told once.
#pragma once

#include <string>
#include <vector>

#include "muster/v1/record.pb.h"

namespace muster {

struct FindingFold {
  // Never empty.
  std::vector<const v1::Finding*> findings;

  const v1::Finding& first() const { return *findings.front(); }
  // The blamed nodes as a host list, and the part unless the summary names it.
  std::string place() const;
  std::string evidence() const;
  // The part's PCI address, UUID and serial, where there is one part.
  std::string identity() const;
};

// In the record's order, which has the gravest first.
std::vector<FindingFold> fold_findings(const v1::Record& record);

// Its fix, which starts with the drain where that is the action.
std::string remedy_of(const v1::Finding& finding);

}  // namespace muster
