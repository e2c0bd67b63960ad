#include <algorithm>
#include <mutex>

#include "coordinator/meeting/patience.h"
#include "coordinator/serve/api/service.h"
#include "muster/v1/gate.grpc.pb.h"

namespace muster {
namespace {

class TurnService final : public v1::Gates::Service {
 public:
  grpc::Status TakeTurn(grpc::ServerContext* context, const v1::TurnRequest* request, v1::TurnReply* reply) override {
    return answer_call(*context, Role::kReader, [&] { reply->set_granted(take(*request)); });
  }

 private:
  bool take(const v1::TurnRequest& request) {
    constexpr double kLongestTurn = 60;
    const std::scoped_lock lock(mutex_);
    if (holder_ != request.holder() && !turn_.over()) return false;
    holder_ = request.holder();
    turn_ = Patience::of(request.seconds() > 0 ? std::min(request.seconds(), kLongestTurn) : 0);
    return true;
  }

  std::mutex mutex_;
  uint64_t holder_ = 0;
  Patience turn_ = Patience::of(0);
};

const ServiceRegistration kTurnService([](Station&) -> ServicePointer { return std::make_unique<TurnService>(); });

}  // namespace
}  // namespace muster
