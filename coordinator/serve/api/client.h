// The caller's end of `muster serve`.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "common/errors.h"
#include "coordinator/cli/command.h"
#include "muster/v1/serve.pb.h"

namespace muster {

inline constexpr uint16_t kServerPort = 7340;

// --server. It goes with trust_flags(): the coordinator/ folder makes an operator, and reader/ a reader.
Flags server_flags();

// The server is dead, late, or will not talk to this caller. That says nothing of the nodes.
class ServerError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The caller's own certificates are at fault, which is a wrong setting.
class OwnCertificateError : public InputError {
 public:
  using InputError::InputError;
};

// Every call ends within its time. It throws InputError when the server refuses the request or the caller's role,
// and else ServerError.
class ServerClient {
 public:
  // For settings that have --server. It connects at the first call. Throws InputError.
  explicit ServerClient(const Settings& settings);
  ServerClient(const ServerClient&) = delete;
  ServerClient& operator=(const ServerClient&) = delete;
  ~ServerClient();

  // The judged and stored record. Raising `interrupt` hangs up.
  v1::Record run(const v1::RunRequest& request, double timeout_s,
                 const std::function<void(const v1::Progress&)>& progress = {},
                 const std::atomic<bool>* interrupt = nullptr) const;

  v1::Standings standings(const v1::StandingQuery& query, double timeout_s) const;
  v1::Past past(const v1::HistoryQuery& query, double timeout_s) const;
  v1::Record record(const v1::RecordQuery& query, double timeout_s) const;
  v1::Schedule schedule(double timeout_s) const;

  // A gate calls this before its job starts, even when stored verdicts answer it.
  void give_way(const std::vector<std::string>& nodes, double timeout_s) const;

  // Any unary method of any of the server's services, such as "/muster.v1.Coordinator/GetPast".
  void call(const std::string& method, const google::protobuf::Message& request, google::protobuf::Message& reply,
            double timeout_s) const;

 private:
  struct Connection;
  std::unique_ptr<Connection> connection_;
};

}  // namespace muster
