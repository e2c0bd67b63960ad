#include "kernels/net/launch/retests.h"

#include <algorithm>
#include <future>
#include <string>

#include "kernels/runtime/gather.h"

namespace muster {
namespace {

// A dead call costs seven times the patience, so these keep the rehearsal within its deadline.
constexpr unsigned kMostCallRetests = 3;
constexpr std::chrono::milliseconds kLongestCallPatience{1000};

// All at once, since a dead peer costs the whole patience.
void call_at_once(std::vector<RehearsedCall>& calls, bool only_failed, std::chrono::milliseconds patience) {
  std::vector<std::future<void>> going;
  for (auto& call : calls) {
    if (!only_failed || (call.failed() && call.worth_retest))
      going.push_back(std::async(std::launch::async, make_call, std::ref(call), patience));
  }
  for (auto& call : going) call.get();
}

// Equal on all tasks of the group, so that they go on or stop together.
v1::CallTally tally_of_group(const std::vector<RehearsedCall>& calls, unsigned retests, bool large_group,
                             TaskContext& context) {
  v1::CallTally own;
  own.set_retests(true);
  for (const auto& call : calls) {
    own.set_failed(own.failed() + (call.failed() ? 1 : 0));
    own.set_unheard(own.unheard() || call.unheard);
    if (!call.failed()) own.set_slowest_s(std::max(own.slowest_s(), call.seconds));
  }
  v1::CallTally all;
  all.set_retests(true);
  const std::string key = retests == 0 ? "done" : "retest " + std::to_string(retests);
  if (large_group && context.task().group().rank() > 0) {
    gather_agreement(key, own.SerializeAsString());
    if (!all.ParseFromString(gather_agreement(key + " in all", "").first_part)) all.set_retests(false);
    return all;
  }
  for (const auto& part : context.all_gather(key, own.SerializeAsString())) {
    v1::CallTally each;
    all.set_retests(each.ParseFromString(part) && each.retests() && all.retests());
    all.set_failed(all.failed() + each.failed());
    all.set_unheard(all.unheard() || each.unheard());
    all.set_slowest_s(std::max(all.slowest_s(), each.slowest_s()));
  }
  if (large_group) gather_agreement(key + " in all", all.SerializeAsString());
  return all;
}

}  // namespace

void make_calls_with_retests(std::vector<RehearsedCall>& calls, std::chrono::milliseconds patience, bool large_group,
                             TaskContext& context) {
  constexpr size_t kMostCalls = 512;
  if (calls.size() > kMostCalls) throw TaskError::unavailable("the rehearsal has too many calls");
  call_at_once(calls, false, patience / 3);
  uint32_t failed_before = UINT32_MAX;
  for (unsigned retests = 0;; ++retests, patience *= 2) {
    const v1::CallTally tally = tally_of_group(calls, retests, large_group, context);
    const bool settled = tally.failed() == 0 || (tally.failed() == failed_before && !tally.unheard());
    if (settled || retests == kMostCallRetests || !tally.retests()) return;
    failed_before = tally.failed();
    const std::chrono::duration<double> slowest(std::min(tally.slowest_s(), 1.0));
    patience = std::clamp(patience, std::chrono::ceil<std::chrono::milliseconds>(slowest), kLongestCallPatience);
    call_at_once(calls, true, patience);
  }
}

}  // namespace muster
