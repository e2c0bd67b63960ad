#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "muster/v1/task.pb.h"

namespace muster {

// The workers that outlived their kill, as one in a hung driver does. Each run would add more until the next reboot.
class StuckWorkers {
 public:
  // `presence` expires when the worker has ended.
  void add(const v1::Task& task, const v1::Failure& failure, std::weak_ptr<const void> presence);
  // Their failure, while so many are stuck in the same work that another is not worth starting.
  std::optional<v1::Failure> bar_to(const v1::Task& task);

 private:
  struct Stuck {
    std::string work;
    v1::Failure failure;
    std::weak_ptr<const void> presence;
  };

  std::mutex mutex_;
  std::vector<Stuck> workers_;
};

// This process's.
StuckWorkers& stuck_workers();

}  // namespace muster
