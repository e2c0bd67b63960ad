#include <fmt/core.h>
#include <grpcpp/grpcpp.h>

#include "common/errors.h"
#include "coordinator/inputs/host_list.h"
#include "coordinator/serve/api/service.h"
#include "muster/v1/serve.grpc.pb.h"

namespace muster {
namespace {

class CoordinatorService final : public v1::Coordinator::Service {
 public:
  explicit CoordinatorService(Station& station) : station_(station) {}

  grpc::Status Run(grpc::ServerContext* context, const v1::RunRequest* request,
                   grpc::ServerWriter<v1::RunEvent>* writer) override {
    return answer_call(*context, Role::kOperator, [&] {
      constexpr double kProgressSeconds = 0.2;
      v1::RunEvent event;
      const auto follow = [&](const v1::Progress& now) {
        const auto& sent = event.progress();
        if (now.step() == sent.step() && now.elapsed_s() - sent.elapsed_s() < kProgressSeconds)
          return !context->IsCancelled();
        *event.mutable_progress() = now;
        return writer->Write(event);
      };
      v1::Record record = station_.run(*request, follow);
      *event.mutable_record() = std::move(record);
      writer->Write(event);
    });
  }

  grpc::Status GetStandings(grpc::ServerContext* context, const v1::StandingQuery* query,
                            v1::Standings* reply) override {
    return answer_call(*context, Role::kReader, [&] {
      require_few(query->nodes_size(), query->checks_size());
      *reply = station_.standings(*query);
    });
  }

  grpc::Status GetPast(grpc::ServerContext* context, const v1::HistoryQuery* query, v1::Past* reply) override {
    return answer_call(*context, Role::kReader, [&] {
      require_few(query->nodes_size(), query->checks_size());
      station_.use_history([&](History& history) { *reply = history.past(*query); });
    });
  }

  grpc::Status GetRecord(grpc::ServerContext* context, const v1::RecordQuery* query, v1::Record* reply) override {
    return answer_call(*context, Role::kReader, [&] {
      station_.use_history([&](History& history) { *reply = history.required_record(*query, "its history"); });
    });
  }

  grpc::Status Forget(grpc::ServerContext* context, const v1::HistoryQuery* query, v1::ForgetReply* reply) override {
    return answer_call(*context, Role::kOperator, [&] {
      station_.use_history([&](History& history) { reply->set_references(history.forget_references(*query)); });
    });
  }

  grpc::Status GiveWay(grpc::ServerContext* context, const v1::GiveWayRequest* request,
                       v1::GiveWayReply* reply) override {
    return answer_call(*context, Role::kReader, [&] {
      reply->set_interrupted_run(station_.give_way({request->nodes().begin(), request->nodes().end()}));
    });
  }

  grpc::Status GetSchedule(grpc::ServerContext* context, const v1::ScheduleQuery* /*query*/,
                           v1::Schedule* reply) override {
    return answer_call(*context, Role::kReader, [&] { *reply = station_.schedule(); });
  }

 private:
  static void require_few(size_t nodes, size_t checks) {
    constexpr size_t kMostChecks = 256;
    if (nodes > kMaxHosts || checks > kMostChecks)
      throw InputError(fmt::format("a query may name {} nodes and {} checks", kMaxHosts, kMostChecks));
  }

  Station& station_;
};

const ServiceRegistration kCoordinatorService([](Station& station) -> ServicePointer {
  return std::make_unique<CoordinatorService>(station);
});

}  // namespace
}  // namespace muster
