#include "coordinator/serve/right_of_way.h"

#include <algorithm>
#include <utility>

namespace muster {
namespace {

constexpr const char* kServerStopping = "the server is stopping";

}  // namespace

bool RightOfWay::claim(const std::vector<std::string>& nodes) {
  const std::lock_guard lock(mutex_);
  std::erase_if(claims_, [&](const auto& each) { return seconds_since(each.second) > claim_s_; });
  for (const auto& node : nodes) claims_[node] = Clock::now();
  const auto held = std::ranges::find_if(nodes, [&](const std::string& node) { return held_.contains(node); });
  if (held != nodes.end()) yield_locked("a job or a caller wants " + *held);
  return held != nodes.end();
}

bool RightOfWay::claimed_locked(const std::string& node) const {
  const auto found = claims_.find(node);
  return found != claims_.end() && seconds_since(found->second) <= claim_s_;
}

bool RightOfWay::is_claimed(const std::string& node) const {
  const std::lock_guard lock(mutex_);
  return claimed_locked(node);
}

void RightOfWay::enter(std::set<std::string> nodes) {
  const std::lock_guard lock(mutex_);
  held_ = std::move(nodes);
  why_.clear();
  yielding_ = false;
  if (closed_) yield_locked(kServerStopping);
  for (const auto& node : held_) {
    if (claimed_locked(node)) yield_locked("a job or a caller wants " + node);
  }
}

void RightOfWay::yield_locked(const std::string& why) {
  if (!yielding_) why_ = why;
  yielding_ = true;
}

void RightOfWay::yield(const std::string& why) {
  const std::lock_guard lock(mutex_);
  yield_locked(why);
}

std::string RightOfWay::leave() {
  const std::lock_guard lock(mutex_);
  held_.clear();
  return std::exchange(why_, {});
}

void RightOfWay::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  yield_locked(kServerStopping);
}

}  // namespace muster
