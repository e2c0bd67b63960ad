#pragma once

#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "muster/v1/record.pb.h"

namespace muster {

// The policy's waivers, as they stood on the day of the run.
class Waivers {
 public:
  explicit Waivers(const v1::Inputs& inputs);

  // Lowers a waived FAIL to a WARN, and a waived WARN to a PASS. An ERROR stands: not measured is never good.
  void apply(v1::Finding& finding);

  // The waivers that hid a finding, those that would have if they had not expired, and those that never can.
  const std::set<std::string>& notes() const { return notes_; }

 private:
  struct Entry {
    const v1::Waiver* waiver;
    std::unordered_set<std::string> nodes;
  };

  static bool covers(const Entry& entry, const v1::Finding& finding);

  std::string day_;
  std::vector<Entry> entries_;
  std::set<std::string> notes_;
};

}  // namespace muster
