#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "coordinator/cli/settings.h"
#include "coordinator/history/history.h"
#include "muster/v1/serve.pb.h"

namespace muster {

struct ServeOptions;

// All of `muster serve` but its sockets: the nodes, the runs and the history. Any thread may call it.
class Station {
 public:
  // Called many times a second during a run. False ends the run.
  using Follower = std::function<bool(const v1::Progress&)>;

  // Throws InputError for a wrong setting, or a history that cannot be written.
  explicit Station(const Settings& settings);
  Station(const Station&) = delete;
  Station& operator=(const Station&) = delete;
  ~Station();

  // Those of serve_flags().
  const Settings& settings() const;
  const ServeOptions& options() const;

  // Lends a connection to the history, which no other thread has meanwhile.
  void use_history(const std::function<void(History&)>& use);

  // These are the methods of the Coordinator service, and throw InputError for a wrong request.
  v1::Record run(const v1::RunRequest& request, const Follower& follower = {});
  v1::Standings standings(v1::StandingQuery query);
  bool give_way(const std::vector<std::string>& nodes);
  v1::Schedule schedule();

  // Those whose agents gave no answer at the last roll call.
  std::vector<std::string> silent_nodes() const;

  // Starts the roll calls and the periodic checks.
  void start();
  // Ends those and every run, and stores none of them.
  void stop();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace muster
