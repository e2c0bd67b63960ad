// A gate with no server: it runs its own checks, and keeps them in --history if that is given.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <system_error>
#include <thread>

#include "common/files.h"
#include "common/scratch_directory.h"
#include "common/unique_fd.h"
#include "coordinator/cli/process_setup.h"
#include "coordinator/cli/run_options.h"
#include "coordinator/gate/verdict_source.h"
#include "coordinator/history/history.h"
#include "coordinator/judge/judge.h"
#include "coordinator/run/agent_fleet.h"

namespace muster {
namespace {

HeldLock lock_file(const std::string& path, int kind, const Patience& patience) {
  auto file = std::make_shared<UniqueFd>(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!*file) throw std::system_error(errno, std::generic_category(), "cannot open " + printable(path));
  while (::flock(file->get(), kind | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) throw std::system_error(errno, std::generic_category(), "cannot lock " + printable(path));
    if (patience.over()) return nullptr;
    std::this_thread::sleep_for(kWaitStep);
  }
  return file;
}

class OwnSource final : public VerdictSource {
 public:
  OwnSource(const Settings& settings, const Services& services, Patience patience, bool here)
      : settings_(settings),
        services_(services),
        patience_(patience),
        here_(here),
        file_(settings.text("history").value_or("")) {}

  v1::Standings standings(const v1::StandingQuery& query) override {
    if (has_runs()) return History(file_, History::Access::kRead).standings(query);
    v1::Standings none;
    for (const auto& node : query.nodes()) {
      auto& standing = *none.add_nodes();
      standing.set_node(node.name());
      standing.set_verdict(v1::INCONCLUSIVE);
      standing.set_reason("it has never been checked");
    }
    return none;
  }

  v1::Past past(const v1::HistoryQuery& query) override {
    return has_runs() ? History(file_, History::Access::kRead).past(query) : v1::Past();
  }

  void clear_way(const std::vector<std::string>& /*nodes*/) override {
    if (!file_.empty()) lock_file(periodic_lock(), LOCK_SH, patience_);
  }

  HeldLock hold_jobs_back() override { return lock_file(periodic_lock(), LOCK_EX, Patience::of(0)); }

  v1::Record check(v1::Inputs inputs, const std::vector<SlurmNode>& nodes) override {
    std::optional<History> history;
    if (!file_.empty()) history.emplace(file_, History::Access::kWrite);
    v1::Record record;
    *record.mutable_inputs() = std::move(inputs);
    if (here_) {
      const ScratchDirectory folder;
      const std::string socket = fmt::format("unix:{}/agent", folder.path().string());
      const auto agent = services_.start_agent(socket, nodes.at(0).name);
      gather({.agents = {{.label = nodes.at(0).name, .endpoint = socket}}}, history, record);
    } else {
      gather(running_agents(nodes), history, record);
    }
    judge(record);
    if (history && record.evidence().complete()) history->add(record);
    return record;
  }

  HeldLock take_turn() override {
    return file_.empty() ? std::make_shared<bool>() : lock_file(file_ + ".draining", LOCK_EX, patience_);
  }

 private:
  bool has_runs() const { return !file_.empty() && std::filesystem::exists(file_); }

  std::string periodic_lock() const { return fmt::format("{}.{}", file_, read_value("/proc/sys/kernel/hostname")); }

  FleetOptions running_agents(const std::vector<SlurmNode>& nodes) const {
    FleetOptions options{.wait_when_busy = true};
    std::optional<Host> exposed;
    for (const auto& node : nodes) {
      const Host host{.name = node.address.empty() ? node.name : node.address};
      if (!exposed && !host.is_loopback()) exposed = host;
      options.agents.push_back({.label = node.name, .endpoint = host.endpoint()});
    }
    options.tls = trust_of(settings_, TlsRole::kCoordinator, exposed ? &*exposed : nullptr);
    allow_many_sockets();
    return options;
  }

  void gather(FleetOptions options, const std::optional<History>& history, v1::Record& record) const {
    options.interrupt = patience_.cancel;
    AgentFleet fleet(options, record, {});
    Engine engine(fleet, record);
    engine.take_fingerprints();
    if (history) history->give_baselines(record);
    engine.run_checks();
  }

  const Settings& settings_;
  const Services& services_;
  Patience patience_;
  bool here_;
  std::string file_;
};

}  // namespace

std::unique_ptr<VerdictSource> open_own_source(const Settings& settings, const Services& services, Patience patience,
                                               bool here) {
  return std::make_unique<OwnSource>(settings, services, patience, here);
}

}  // namespace muster
