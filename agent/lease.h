#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>

#include "muster/v1/agent.pb.h"

namespace muster {

// One run at a time, since two loads would spoil both measurements.
class Lease {
 public:
  // Empty when the lease was taken; otherwise who holds it. `evict` ends the session, should it be in the background
  // and another run come. It must not block.
  std::optional<v1::Busy> acquire(const v1::Open& request, std::function<void()> evict);

  // The holder is ending its workers. A run that comes now waits for that, and is not turned away.
  void begin_release();
  void release();

 private:
  std::mutex mutex_;
  std::condition_variable released_;
  std::optional<v1::Busy> holder_;
  std::function<void()> evict_;
  bool releasing_ = false;
};

}  // namespace muster
