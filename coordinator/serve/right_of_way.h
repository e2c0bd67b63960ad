#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "common/numbers.h"

namespace muster {

// Jobs and callers go before the one run that the server has going of its own accord. Any thread may call it.
class RightOfWay {
 public:
  // A claim lasts until the scheduler can be trusted to know of the job.
  explicit RightOfWay(double claim_s) : claim_s_(claim_s) {}

  // True when that ends the server's run.
  bool claim(const std::vector<std::string>& nodes);
  bool is_claimed(const std::string& node) const;

  // The server's run starts on these nodes. It is to end when yielding() is raised, which may be at once.
  void enter(std::set<std::string> nodes);
  const std::atomic<bool>& yielding() const { return yielding_; }
  void yield(const std::string& why);
  // Why it was to end; empty if nothing asked it to.
  std::string leave();

  // Ends this run and every later one.
  void close();

 private:
  void yield_locked(const std::string& why);
  bool claimed_locked(const std::string& node) const;

  const double claim_s_;
  mutable std::mutex mutex_;
  std::map<std::string, Clock::time_point> claims_;
  std::set<std::string> held_;
  std::string why_;
  bool closed_ = false;
  std::atomic<bool> yielding_ = false;
};

}  // namespace muster
