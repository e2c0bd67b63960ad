#include <random>
#include <thread>

#include "coordinator/gate/verdict_source.h"
#include "coordinator/serve/api/client.h"
#include "muster/v1/gate.pb.h"

namespace muster {
namespace {

class ServerSource final : public VerdictSource {
 public:
  ServerSource(const ServerClient& client, Patience patience) : client_(client), patience_(patience) {}

  v1::Standings standings(const v1::StandingQuery& query) override { return client_.standings(query, call_s()); }
  v1::Past past(const v1::HistoryQuery& query) override { return client_.past(query, call_s()); }
  void clear_way(const std::vector<std::string>& nodes) override { client_.give_way(nodes, call_s()); }
  HeldLock hold_jobs_back() override { return nullptr; }

  v1::Record check(v1::Inputs inputs, const std::vector<SlurmNode>& nodes) override {
    constexpr double kRunsOverrun = 2;
    const double timeout_s = inputs.timeout_s() + kRunsOverrun;
    v1::RunRequest request;
    for (const auto& node : nodes) request.add_nodes(node.name);
    *request.mutable_inputs() = std::move(inputs);
    request.set_wait_when_busy(true);
    return client_.run(request, timeout_s, {}, patience_.cancel);
  }

  HeldLock take_turn() override {
    std::random_device random;
    const uint64_t holder = uint64_t{random()} << 32U | random();
    // The longer the queue, the less often each asks.
    for (unsigned pause_ms = 10; !ask_for_turn(holder, patience_.seconds_left());
         pause_ms = std::min(2 * pause_ms, 500U)) {
      if (patience_.over()) return nullptr;
      std::this_thread::sleep_for(std::chrono::milliseconds(random() % pause_ms));
    }
    return {this, [holder](ServerSource* source) { source->end_turn(holder); }};
  }

 private:
  // A frozen server must not hold each job up for the whole of the gate's time.
  double call_s() const {
    constexpr double kLongestCall = 5;
    return 0.9 * patience_.at_most(kLongestCall).at_least(0.1).seconds_left();
  }

  bool ask_for_turn(uint64_t holder, double seconds) {
    v1::TurnRequest request;
    request.set_holder(holder);
    request.set_seconds(seconds);
    v1::TurnReply reply;
    client_.call("/muster.v1.Gates/TakeTurn", request, reply, call_s());
    return reply.granted() && seconds > 0;
  }

  void end_turn(uint64_t holder) noexcept {
    try {
      ask_for_turn(holder, 0);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the turn ends by itself
    }
  }

  const ServerClient& client_;
  Patience patience_;
};

}  // namespace

std::unique_ptr<VerdictSource> open_server(const Settings& settings, Patience patience) {
  // A process is one gate, and its answer should not wait for gRPC to shut down.
  static const ServerClient kClient(settings);
  return std::make_unique<ServerSource>(kClient, patience);
}

}  // namespace muster
