#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "coordinator/history/history.h"

namespace muster {

// Connections to the history, so that a gate's question does not wait behind a large run's storing.
class HistoryPool {
 public:
  // Throws InputError when the file cannot be opened or made.
  explicit HistoryPool(std::filesystem::path file);

  void use(const std::function<void(History&)>& work);

 private:
  std::filesystem::path file_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<History>> spare_;
};

}  // namespace muster
