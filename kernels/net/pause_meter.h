#pragma once

#include <future>

namespace muster {

struct Pauses {
  // The process or its machine was stopped, as by a signal, a quota or a hypervisor.
  double stood_still_s = 0;
  // It was ready, and others had the processors.
  double queued_s = 0;
  // Of either kind.
  double longest_s = 0;
};

// Tells a slow network from a slow worker: a thread asks to be woken every few milliseconds, and notes how late it is.
class PauseMeter {
 public:
  PauseMeter();

  // Call it once.
  Pauses finish();

 private:
  // In this order, a meter that is dropped breaks its promise, which ends the thread, before it waits for that.
  std::future<Pauses> pauses_;
  std::promise<void> stop_;
};

// For how long the calling thread has been ready without a processor; 0 where the kernel does not count it.
double seconds_queued_for_processor();

}  // namespace muster
