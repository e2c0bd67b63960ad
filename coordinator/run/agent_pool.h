#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "common/numbers.h"
#include "coordinator/run/agent_link.h"

namespace muster {

// What is known of one agent of a run.
struct AgentSeat {
  std::string endpoint;
  std::unique_ptr<AgentLink> link;
  uint64_t link_id = 0;
  Clock::time_point last_heard;
  bool leased = false;
  std::string name;  // the agent's own
  std::string boot_id;
  std::string reached_at;
  std::optional<v1::Absence> absence;
  // With a BUSY absence.
  std::string holding_session;
};

// As the fields of Open describe them.
enum class Hold { kLease, kBackground, kPeek };

// The sessions of a run: it opens them, keeps their leases alive, and notices an agent that has gone quiet.
class AgentPool {
 public:
  struct Listener {
    std::function<void(size_t seat, const v1::Event&)> event;
    std::function<void(size_t seat)> lost;
  };

  AgentPool(const std::vector<std::string>& endpoints, const std::optional<TlsFiles>& tls, std::string run_id,
            Hold hold = Hold::kLease);
  AgentPool(const AgentPool&) = delete;
  AgentPool& operator=(const AgentPool&) = delete;
  ~AgentPool();

  const std::vector<AgentSeat>& seats() const { return seats_; }
  const std::string& run_id() const { return run_id_; }
  // Another run has taken one of the background leases.
  bool displaced() const { return displaced_; }
  // The seat of this run that holds a session, if any does.
  std::optional<size_t> seat_holding(const std::string& session) const;

  void dial(size_t seat);
  // Ends the session. Without an absence the seat may be dialled again.
  void hang_up(size_t seat, std::optional<v1::Absence> absence = std::nullopt);
  void send(size_t seat, const v1::Command& command);

  // Takes in what has arrived, waiting a moment if nothing has.
  void poll(const Listener& listener = {});

 private:
  void beat();
  void read(size_t seat, const Letter& letter, const Listener& listener);
  void drop_silent_agents(const Listener& listener);

  Dialer dialer_;
  std::string run_id_;
  Hold hold_;
  bool displaced_ = false;
  std::string holder_;
  std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
  std::vector<AgentSeat> seats_;
  std::unordered_map<uint64_t, size_t> seat_of_link_;
  uint64_t links_made_ = 0;
  Clock::time_point last_roll_call_ = Clock::now();

  // Heartbeats have a thread of their own, so that leases last while the fleet's thread plans or writes.
  std::mutex links_mutex_;
  std::condition_variable closing_changed_;
  bool closing_ = false;
  std::thread heart_;
};

v1::Absence make_absence(v1::Absence::Kind kind, std::string detail);

}  // namespace muster
