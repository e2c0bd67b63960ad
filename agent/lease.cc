#include "agent/lease.h"

#include <chrono>
#include <utility>

#include "common/text.h"

namespace muster {

std::optional<v1::Busy> Lease::acquire(const v1::Open& request, std::function<void()> evict) {
  constexpr size_t kLongestLabel = 200;
  std::unique_lock lock(mutex_);
  if (evict_ && !request.background()) {
    std::exchange(evict_, {})();
    releasing_ = true;
  }
  released_.wait_for(lock, std::chrono::seconds(2), [&] { return !releasing_; });
  if (holder_) return holder_;
  if (request.background()) evict_ = std::move(evict);
  holder_.emplace();
  holder_->set_run_id(printable(request.run_id().substr(0, kLongestLabel)));
  holder_->set_holder(printable(request.holder().substr(0, kLongestLabel)));
  return std::nullopt;
}

void Lease::begin_release() {
  const std::lock_guard lock(mutex_);
  releasing_ = true;
}

void Lease::release() {
  const std::lock_guard lock(mutex_);
  holder_.reset();
  evict_ = nullptr;
  releasing_ = false;
  released_.notify_all();
}

}  // namespace muster
