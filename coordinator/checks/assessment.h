// What a check says of a run. The status of a result follows from what was put into it, so a result with
// nothing measured cannot pass, and none can fail without a finding.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "muster/v1/record.pb.h"

namespace muster {

struct Part {
  std::string component;  // "GPU 3", "eth1"
  std::string pci_address;
  std::string uuid;
  std::string serial;
};

struct Finding {
  // Stable, written as a literal `.id = "family.name"`, and listed in the manual.
  std::string id;
  v1::Status severity = v1::FAIL;
  // The nodes to blame, and no others.
  std::vector<std::string> nodes;
  Part part;
  // Findings with the same summary and fix are folded in the report, so a node's own figures go in `evidence`.
  std::string summary;
  std::string evidence;
  std::string fix;
  // DRAIN holds only with a FAIL; under it, it becomes NONE.
  v1::Action action = v1::FIX;
  // Marks a symptom: it is dropped when a finding whose id starts with one of these, at least as grave, blames a
  // node of this result, or a switch.
  std::vector<std::string> explained_by;
  // Only a cause on one of its own nodes explains it.
  bool cause_is_on_own_node = false;
  // Nodes that are left out of the ready set without blame. By default, where nobody is blamed, the result's.
  std::optional<std::vector<std::string>> in_doubt;
};

class ResultDraft {
 public:
  ResultDraft(const std::vector<std::string>& nodes, Part part);

  // Either says that something was really looked at.
  void examined() { examined_ = true; }
  v1::Measurement& measure(const std::string& name, double value, const std::string& unit);

  // Counts only when nothing was examined or found.
  void skip(const std::string& reason);
  void note(const std::string& text);
  // Its cells must be printable.
  v1::Table& table() { return *result_.mutable_table(); }

  // A finding with no part takes the result's.
  void find(Finding finding);
  // The usual finding for a task that gave no result.
  void task_failed(const v1::Trial& trial);
  // An ERROR whose finding stands in another result.
  void not_measured(const std::string& reason);

  const v1::Result& result() const { return result_; }
  const std::vector<Finding>& findings() const { return findings_; }
  // The status that it has apart from its findings; unspecified when the check put nothing else in.
  v1::Status own_status() const;

 private:
  v1::Result result_;
  Part part_;
  std::vector<Finding> findings_;
  bool examined_ = false;
  bool skipped_ = false;
  bool unmeasured_ = false;
};

class Assessment {
 public:
  // `nodes` took part. The reference stays valid as more are added.
  ResultDraft& add(const std::vector<std::string>& nodes, Part part = {}) {
    return drafts_.emplace_back(nodes, std::move(part));
  }

  // One line for the reader of the whole report, such as a model with no specification.
  void remark(const std::string& text) { remarks_.push_back(text); }

  const std::deque<ResultDraft>& drafts() const { return drafts_; }
  const std::vector<std::string>& remarks() const { return remarks_; }

 private:
  std::deque<ResultDraft> drafts_;
  std::vector<std::string> remarks_;
};

// "cuInit returned 802: system not yet initialized"
std::string describe(const v1::Failure& failure);

}  // namespace muster
