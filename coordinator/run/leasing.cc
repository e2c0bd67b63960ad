#include "coordinator/run/leasing.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>
#include <utility>

namespace muster {
namespace {

using Seats = std::vector<size_t>;
using GoOn = std::function<bool(size_t)>;

// A poll that takes this long shows that this process did not run.
constexpr double kStandstillSeconds = 0.5;

Seats seats_where(const AgentPool& pool, bool (*holds)(const AgentSeat&)) {
  Seats found;
  for (size_t seat = 0; seat < pool.seats().size(); ++seat) {
    if (holds(pool.seats()[seat])) found.push_back(seat);
  }
  return found;
}

bool is_leased(const AgentSeat& seat) { return seat.leased; }
bool is_undecided(const AgentSeat& seat) { return !seat.leased && !seat.absence; }
bool is_busy(const AgentSeat& seat) { return seat.absence && seat.absence->kind() == v1::Absence::BUSY; }

// A thousand handshakes at once all end late, and starve the heartbeats of those that have ended. So a batch is dialled
// when the last has mostly answered, or a larger one when none answers.
void dial_in_batches(AgentPool& pool, const Seats& seats, const GoOn& go_on) {
  constexpr size_t kBatch = 64;
  constexpr double kQuietSeconds = 0.25;
  Seats waiting;
  size_t batch = kBatch;
  for (auto next = seats.begin();;) {
    for (size_t count = 0; count < batch && next != seats.end(); ++count) pool.dial(waiting.emplace_back(*next++));
    if (next == seats.end() || !go_on(seats_where(pool, is_leased).size())) return;
    const auto has_answered = [&](size_t seat) { return !is_undecided(pool.seats()[seat]); };
    for (auto heard = Clock::now(); waiting.size() > kBatch / 2 && seconds_since(heard) < kQuietSeconds;) {
      pool.poll();
      if (std::erase_if(waiting, has_answered) > 0) heard = Clock::now();
    }
    batch = std::max(kBatch, waiting.size());
  }
}

void contact(AgentPool& pool, const Seats& seats, double patience_s, const GoOn& go_on) {
  dial_in_batches(pool, seats, go_on);
  const auto start = Clock::now();
  // While answers still come in, it is this machine that is slow, and not the agents that are silent.
  auto last_answer = start;
  for (size_t waiting = seats.size(); waiting > 0 && go_on(seats_where(pool, is_leased).size());) {
    const auto asked = Clock::now();
    pool.poll();
    const size_t before = std::exchange(waiting, seats_where(pool, is_undecided).size());
    if (waiting < before || seconds_since(asked) > kStandstillSeconds) last_answer = Clock::now();
    if (seconds_since(start) >= patience_s && seconds_since(last_answer) >= patience_s / 2) break;
  }
  for (const size_t seat : seats_where(pool, is_undecided)) {
    pool.hang_up(seat, make_absence(v1::Absence::SILENT, fmt::format("no answer in {:.1f} s", seconds_since(start))));
  }
  for (const size_t seat : seats_where(pool, is_busy)) {
    const auto twin = pool.seat_holding(pool.seats()[seat].holding_session);
    if (twin)
      pool.hang_up(seat, make_absence(v1::Absence::DUPLICATE, "it is the agent at " + pool.seats()[*twin].endpoint));
  }
}

}  // namespace

void lease_agents(AgentPool& pool, const LeasingPatience& patience, const GoOn& go_on) {
  // Two runs that each hold some of the agents settle it within this time.
  constexpr double kCollisionSeconds = 1.5;
  contact(pool, seats_where(pool, is_undecided), patience.answer_s, go_on);
  for (const auto start = Clock::now(); seconds_since(start) < patience.busy_s;) {
    Seats again = seats_where(pool, is_busy);
    const Seats held = seats_where(pool, is_leased);
    if (again.empty() || !go_on(held.size())) return;

    // The run with the lowest id keeps what it has and asks again soon; the others make way.
    const auto outranks = [&](size_t seat) { return pool.run_id() < pool.seats()[seat].holding_session; };
    const bool keeps = seconds_since(start) < kCollisionSeconds && std::all_of(again.begin(), again.end(), outranks);
    if (!keeps) {
      for (const size_t seat : held) pool.hang_up(seat);
      again.insert(again.end(), held.begin(), held.end());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(keeps ? 30 : 400));
    contact(pool, again, patience.answer_s, go_on);
  }
}

}  // namespace muster
