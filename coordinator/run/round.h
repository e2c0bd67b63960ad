#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "muster/v1/agent.pb.h"
#include "muster/v1/record.pb.h"

namespace muster {

// The book-keeping of one round, apart from any network: which tasks are open, the all-gathers of their groups,
// and what follows when one of a group fails.
class Round {
 public:
  using Send = std::function<void(const std::string& node, const v1::Command&)>;

  // Sends the tasks.
  Round(const std::vector<v1::Trial*>& trials, Send send);

  // Events of another round or another node's task are ignored.
  void on_event(const std::string& node, const v1::Event& event, double now_s);
  void on_node_lost(const std::string& node, double now_s);
  void on_time(double now_s);

  // Fails all that is open, without waiting for the agents.
  void abandon(const std::string& why, double now_s);

  size_t ended() const { return total_ - open_.size(); }
  bool done() const { return open_.empty(); }

 private:
  struct Part {
    std::string data;
    std::optional<v1::Excerpt> excerpt;
  };

  struct GroupState {
    std::vector<v1::Trial*> members;
    std::map<std::string, std::map<uint32_t, Part>> parts;  // by key, then rank
    // The ended all-gathers in which tasks may still look ranks up.
    std::map<std::string, std::vector<std::string>> kept;
    std::optional<v1::Failure> failure_of_the_rest;
  };

  GroupState* group_of(const v1::Task& task);
  void contribute(const v1::Task& task, const v1::Event& event);
  void answer(const v1::Task& task, const std::string& key, const std::vector<std::string>& parts);
  void finish(v1::Trial& trial, v1::Outcome outcome, double now_s);
  void cancel(v1::Trial& trial, const v1::Failure& reason, double now_s);
  void stop_watches();
  static v1::Failure explain_deadline(const GroupState& group, const v1::Task& task, v1::Failure failure);

  Send send_;
  size_t total_;
  size_t open_work_ = 0;  // watches apart
  std::map<uint32_t, v1::Trial*> open_;
  std::unordered_map<std::string, std::vector<uint32_t>> ids_by_node_;
  std::map<std::string, GroupState> groups_;
  std::multimap<double, GroupState*> doomed_;
};

}  // namespace muster
