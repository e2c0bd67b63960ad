#include "coordinator/serve/history_pool.h"

namespace muster {

HistoryPool::HistoryPool(std::filesystem::path file) : file_(std::move(file)) {
  std::error_code ignored;  // opening the file says what is wrong
  std::filesystem::create_directories(file_.parent_path(), ignored);
  spare_.push_back(std::make_unique<History>(file_, History::Access::kWrite));
}

void HistoryPool::use(const std::function<void(History&)>& work) {
  constexpr size_t kMostSpare = 4;
  std::unique_ptr<History> history;
  if (const std::lock_guard lock(mutex_); !spare_.empty()) {
    history = std::move(spare_.back());
    spare_.pop_back();
  }
  if (!history) history = std::make_unique<History>(file_, History::Access::kWrite);
  work(*history);
  const std::lock_guard lock(mutex_);
  if (spare_.size() < kMostSpare) spare_.push_back(std::move(history));
}

}  // namespace muster
