// The first round pairs neighbours, which proves most ends without loading any uplink. Each later round gives every
// suspect a proven partner, repeats the slow pairs, and sends the rest across the fabric.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "common/numbers.h"
#include "coordinator/checks/check.h"
#include "coordinator/checks/net/search/cuts.h"
#include "coordinator/checks/net/search/losses.h"
#include "coordinator/checks/net/search/search.h"
#include "coordinator/checks/net/search/survey.h"
#include "coordinator/checks/net/search/suspects.h"

namespace muster {
namespace {

// Among few ends, the healthy ones may never meet in two rounds, and then nothing shows that the rest are slow.
constexpr size_t kFewEnds = 16;
// At `standard`, where there are too many ends for all pairs.
constexpr unsigned kSampledRounds = 16;
constexpr unsigned kRetestRounds = kQuickPairRounds - 1;
constexpr unsigned kPairAttempts = 3;
constexpr size_t kWitnessesConsidered = 6;
constexpr size_t kLargeLeaf = 32;
constexpr unsigned kShufflesTried = 1024;
// Where more than a quarter of the ends are slow, the few good ones need further rounds to meet them all.
constexpr unsigned kExtraRounds = 6;

// The rounds that run whatever they find.
unsigned rounds_of_survey(const RunView& run, size_t ends) {
  if (!run.thorough()) return 2;
  return ends <= kAllPairsNodes ? std::max<size_t>(2, ends - 1 + ends % 2) : kSampledRounds;
}

class PairPlanner {
 public:
  PairPlanner(const RunView& run, const LinkSearch& search, unsigned round)
      : survey_(run, search), round_(round), seed_(seed_for(run, search.rail, round)) {
    for (const auto& end : search.ends) free_.push_back(end.usable && !end.node->has_absence());
  }

  PairRound take_plan() { return std::move(plan_); }

  bool has_pairs() const { return !plan_.pairs.empty(); }

  void pair_in_turn() {
    for (const auto& [first, second] : pairs_of_turn(round_)) pair(first, second);
  }

  // A periodic run ends with the pairs whose turn it is, and repeats them all while any is slow.
  void take_turn(size_t turn) {
    const auto pairs = pairs_of_turn(turn);
    const auto due = [&](const Pair& ends) {
      if (!free_[ends.first] || !free_[ends.second]) return false;
      const unsigned meetings = survey_.meetings(ends.first, ends.second);
      return meetings == 0 ||
             (meetings < kPairAttempts && (was_slow(ends.first, ends.second) || was_slow(ends.second, ends.first)));
    };
    if (std::ranges::none_of(pairs, due)) return;
    for (const auto& [first, second] : pairs) pair(first, second);
  }

  void pair_neighbours() {
    const Ends ends = free_ends();
    for (size_t next = 1; next < ends.size(); ++next) {
      if (same_leaf(ends[next - 1], ends[next])) pair(ends[next - 1], ends[next]);
    }
    const Ends rest = free_ends();
    for (size_t next = 1; next < rest.size(); ++next) pair(rest[next - 1], rest[next]);
  }

  void follow_up(bool last) {
    const Explained none(survey_.search().flows.size());
    const Cuts cuts(survey_, none);
    const Losses losses(survey_, congested_flows(cuts));
    Ends suspects;
    for (const size_t end : free_ends()) {
      if (!survey_.proven(end) || losses.suspect(end)) {
        suspects.push_back(end);
      } else {
        witnesses_.insert(survey_.position(end));
      }
    }
    if (last && !survey_.tree().known() && !cuts.suspected()) pair_alike(suspects);
    give_witnesses(needing_witnesses(suspects, cuts), cuts);
    if (last && !survey_.tree().known() && cuts.isolates_a_group() && was_retested(cuts)) link_neighbours(cuts);
    repeat_slow_pairs(cuts);
    plan_.retest = std::ranges::any_of(plan_.pairs, [&](const Pair& each) {
      return !survey_.flows(each.first, kSend).empty() && !survey_.flows(each.second, kSend).empty();
    });
    if (survey_.size() == 2 && !suspects.empty() && round_ < kPairAttempts) pair(0, 1);
    waiting_ = suspects;
  }

  bool short_of_witnesses() const {
    Ends slow = free_ends();
    std::erase_if(slow, [&](size_t end) { return survey_.proven(end); });
    return 3 * slow.size() > survey_.size() && slow.size() + 1 < free_ends().size() &&
           std::ranges::any_of(slow, [&](size_t end) { return witnesses_of(end).size() < 2; });
  }

  // Retests that came to nothing took the place of the load across the fabric.
  bool missed_load_across() const {
    const auto in_first_half = [&](size_t end) { return survey_.position(end) < survey_.size() / 2; };
    const auto across = std::ranges::count_if(survey_.search().flows, [&](const auto& flow) {
      return flow.round == 1 && in_first_half(flow.from) && !in_first_half(flow.to);
    });
    return round_ == 2 && waiting_.empty() && plan_.pairs.empty() && static_cast<size_t>(across) < survey_.size() / 2;
  }

  // The first half sends to the second, so that every uplink is loaded in full.
  void pair_across(bool surveying) {
    // Suspects and their witnesses were missing from the first load, so while any is left, it is repeated.
    const bool everyone = surveying || (round_ == 2 && !waiting_.empty());
    Ends ends = free_ends();
    const Ends spare = ends;
    std::ranges::sort(waiting_);
    std::erase_if(ends, [&](size_t end) {
      return !everyone && !std::ranges::binary_search(waiting_, end) && (round_ > 2 || has_crossed(end));
    });
    if (ends.size() % 2 == 1 && ends.size() < spare.size()) {
      const auto lent = std::ranges::mismatch(spare.rbegin(), spare.rend(), ends.rbegin(), ends.rend());
      ends.insert(lent.in2.base(), *lent.in1);
    }
    const size_t half = ends.size() / 2;
    shuffle(ends, half, seed_);
    for (size_t first = 0; first < half; ++first) {
      if (everyone || survey_.meetings(ends[first], ends[half + first]) == 0) pair(ends[first], ends[half + first]);
    }
  }

  // Ends that have crossed already stay in their half. Of eight, any three then meet in four rounds.
  void pair_strangers() {
    Ends ends = free_ends();
    const auto half_of = [&](size_t end) { return 2 * survey_.position(end) / survey_.size(); };
    std::vector<bool> stays(survey_.size());
    for (const size_t end : ends) stays[end] = has_crossed(end);
    std::vector<Pair> most;
    size_t most_merit = 0;
    for (unsigned attempt = 0; attempt < kShufflesTried; ++attempt) {
      shuffle(ends, 0, seed_ + attempt);
      std::vector<Pair> pairs;
      size_t merit = 0;
      for (size_t next = 1; next < ends.size(); next += 2) {
        const auto [a, b] = Pair{ends[next - 1], ends[next]};
        if (survey_.meetings(a, b) > 0) continue;
        pairs.push_back({a, b});
        merit += kFewEnds + ((half_of(a) == half_of(b)) == (stays[a] && stays[b]) ? 1 : 0);
      }
      if (merit <= most_merit) continue;
      most = std::move(pairs);
      most_merit = merit;
    }
    for (const auto& [first, second] : most) pair(first, second);
  }

 private:
  // Unlike std::shuffle, it gives the same order with every standard library.
  static void shuffle(Ends& ends, size_t first, uint64_t seed) {
    for (size_t last = ends.size(); last > first + 1; --last) {
      seed = scramble(seed);
      std::swap(ends[last - 1], ends[first + seed % (last - first)]);
    }
  }

  // The circle method: one end stays, and the others turn around it.
  std::vector<Pair> pairs_of_turn(size_t turn) const {
    const size_t turning = survey_.size() - 1 + survey_.size() % 2;
    const auto at = [&](size_t position) { return survey_.order()[position]; };
    std::vector<Pair> pairs;
    if (turning < survey_.size()) pairs.push_back({at(turning), at(turn % turning)});
    for (size_t step = 1; step <= turning / 2; ++step) {
      pairs.push_back({at((turn + step) % turning), at((turn + turning - step) % turning)});
    }
    return pairs;
  }

  // In every attempt, though both ends are fast with others.
  bool was_slow(size_t from, size_t to) const {
    return std::ranges::all_of(survey_.flows(from, kSend), [&](size_t index) {
      return survey_.flow(index).to != to || (survey_.slow(index) && survey_.between_proven(index));
    });
  }

  Ends free_ends() const {
    Ends ends = survey_.order();
    std::erase_if(ends, [&](size_t end) { return !free_[end]; });
    return ends;
  }

  bool same_leaf(size_t a, size_t b) const { return survey_.tree().leaf_of(a) == survey_.tree().leaf_of(b); }

  bool crosses(size_t a, size_t b) const {
    return survey_.tree().known() ? !same_leaf(a, b)
                                  : survey_.distance(a, b) >= std::max<size_t>(2, survey_.size() / 16);
  }

  // A full uplink drops packets. Giving its pairs witnesses would part them, and only together do they fill it again.
  Explained congested_flows(const Cuts& cuts) const {
    std::map<unsigned, size_t> slow_pairs_by_round;
    for (const auto& [ends, flows, attempts] : cuts.slow_pairs()) {
      std::set<unsigned> rounds;
      for (const size_t index : flows) rounds.insert(survey_.flow(index).round);
      for (const unsigned round : rounds) ++slow_pairs_by_round[round];
    }
    Explained congested(survey_.search().flows.size());
    for (size_t index = 0; index < congested.size(); ++index) {
      const unsigned round = survey_.flow(index).round;
      congested[index] = round > 0 && slow_pairs_by_round[round] >= 2;
    }
    return congested;
  }

  bool has_crossed(size_t end) const {
    return std::ranges::any_of(survey_.flows(end, kSend), [&](size_t index) {
      return crosses(end, survey_.flow(index).to) && survey_.between_proven(index);
    });
  }

  void pair(size_t a, size_t b) {
    if (!free_[a] || !free_[b]) return;
    for (const size_t end : {a, b}) {
      free_[end] = false;
      witnesses_.erase(survey_.position(end));
    }
    plan_.pairs.push_back(survey_.position(a) < survey_.position(b) ? Pair{a, b} : Pair{b, a});
  }

  Ends witnesses_of(size_t end) const {
    const Way way = survey_.proven(end, kSend) ? kReceive : kSend;
    Ends witnesses;
    for (const size_t index : witnessed_flows(survey_, end, way)) witnesses.push_back(survey_.partner(index, way));
    return witnesses;
  }

  // A few suspects that have met a witness join the third round's load across the fabric, where nearly any partner is
  // one. Without them and their witnesses, that load would not fill an uplink that is a quarter slow.
  Ends needing_witnesses(Ends suspects, const Cuts& cuts) const {
    const bool few = survey_.size() > kFewEnds && suspects.size() <= survey_.size() / 8;
    if (round_ != 2 || !few || cuts.suspected()) return suspects;
    std::erase_if(suspects, [&](size_t end) { return !survey_.proven(end) && !witnesses_of(end).empty(); });
    return suspects;
  }

  // Ends that are slow with all others and fast with each other are behind one slow uplink, and are not at fault.
  void pair_alike(Ends suspects) {
    std::erase_if(suspects, [&](size_t end) {
      return survey_.proven(end, kSend) || survey_.proven(end, kReceive) || witnesses_of(end).size() < 2;
    });
    std::ranges::stable_sort(suspects, {},
                             [&](size_t end) { return survey_.flow(survey_.flows(end, kSend).back()).rate; });
    for (size_t next = 1; next < suspects.size(); next += 2) pair(suspects[next - 1], suspects[next]);
  }

  // Best is one on the same switch; then a new one, on the side and in the group from which none has come yet.
  std::optional<size_t> choose_witness(size_t end, const Cuts& cuts) const {
    const Ends earlier = witnesses_of(end);
    const auto before = [&](size_t other) { return survey_.position(other) < survey_.position(end); };
    const auto merit = [&](size_t witness) {
      const auto same_side = [&](size_t other) { return before(other) == before(witness); };
      const auto same_group = [&](size_t other) { return cuts.group_of(other) == cuts.group_of(witness); };
      return std::tuple(survey_.can_test(witness, end, kSend), same_leaf(end, witness),
                        survey_.meetings(end, witness) == 0, std::ranges::none_of(earlier, same_side),
                        cuts.suspected() && std::ranges::none_of(earlier, same_group),
                        survey_.size() - survey_.distance(end, witness));
    };
    Ends nearby;
    auto after = witnesses_.lower_bound(survey_.position(end));
    auto back = after;
    for (size_t step = 0; step < kWitnessesConsidered; ++step) {
      if (after != witnesses_.end()) nearby.push_back(survey_.order()[*after++]);
      if (back != witnesses_.begin()) nearby.push_back(survey_.order()[*--back]);
    }
    return nearby.empty() ? std::nullopt : std::optional(std::ranges::max(nearby, {}, merit));
  }

  // Those with the fewest witnesses so far choose first, and each leaf serves its own before any other.
  void give_witnesses(const Ends& suspects, const Cuts& cuts) {
    std::vector<std::pair<size_t, size_t>> queue;
    queue.reserve(suspects.size());
    for (const size_t end : suspects) queue.emplace_back(witnesses_of(end).size(), end);
    std::ranges::stable_sort(queue, {}, &std::pair<size_t, size_t>::first);
    for (const bool own_leaf_only : {true, false}) {
      for (const auto& [count, end] : queue) {
        const auto witness = free_[end] ? choose_witness(end, cuts) : std::nullopt;
        if (witness && (!own_leaf_only || same_leaf(end, *witness))) pair(end, *witness);
      }
    }
  }

  static bool was_retested(const Cuts& cuts) {
    return std::ranges::any_of(cuts.slow_pairs(), [](const auto& slow) { return slow.attempts >= 2; });
  }

  // Joins the pairs of the first round into chains, which break only at the cut, and so shows who is behind it.
  void link_neighbours(const Cuts& cuts) {
    const Ends ends = free_ends();
    for (size_t next = 1; next < ends.size(); ++next) {
      if (cuts.group_of(ends[next - 1]) != cuts.group_of(ends[next])) pair(ends[next - 1], ends[next]);
    }
  }

  // A slow pair that has lost an end to a suspect runs with that end's neighbour, so that its uplink is as full.
  void replace_taken_end(const Pair& ends) {
    if (free_[ends.first] == free_[ends.second]) return;
    const auto [left, taken] = free_[ends.first] ? ends : Pair{ends.second, ends.first};
    auto nearest = witnesses_.lower_bound(survey_.position(taken));
    if (nearest == witnesses_.end() && !witnesses_.empty()) --nearest;
    if (nearest != witnesses_.end() && crosses(left, survey_.order()[*nearest])) pair(left, survey_.order()[*nearest]);
  }

  // Slow pairs that lie close together may have been slowed by those around them, which then run again too.
  void repeat_slow_pairs(const Cuts& cuts) {
    // Without the others, a pair that shares an uplink with them would read fast, and be cleared.
    const bool parted = survey_.size() <= kFewEnds && std::ranges::any_of(cuts.slow_pairs(), [&](const auto& slow) {
                          return slow.attempts >= 2 && (!free_[slow.ends.first] || !free_[slow.ends.second]);
                        });
    Ends slow_positions;
    for (const auto& [ends, flows, attempts] : cuts.slow_pairs()) {
      if (attempts >= (parted ? 2 : kPairAttempts)) continue;
      pair(ends.first, ends.second);
      slow_positions.insert(slow_positions.end(), {survey_.position(ends.first), survey_.position(ends.second)});
    }
    if (slow_positions.size() < 4) return;
    for (const auto& slow : cuts.slow_pairs()) {
      if (slow.attempts == 1 && survey_.size() > kFewEnds) replace_taken_end(slow.ends);
    }
    std::ranges::sort(slow_positions);
    const auto among_slow = [&](size_t end) {
      return count_near(slow_positions, survey_.position(end), kLargeLeaf) >= 2;
    };
    for (const auto& flow : survey_.search().flows) {
      if (flow.round + 1 == round_ && crosses(flow.from, flow.to) && among_slow(flow.from)) pair(flow.from, flow.to);
    }
  }

  const Survey survey_;
  unsigned round_;
  uint64_t seed_;
  std::vector<bool> free_;
  // The positions of the proven ends that are still free.
  std::set<size_t> witnesses_;
  // The suspects, some of which may have found no witness.
  Ends waiting_;
  PairRound plan_;
};

}  // namespace

std::string pair_group_name(const std::string& rail, const Pair& pair) {
  return fmt::format("{}#{}-{}", rail, pair.first, pair.second);
}

PairRound plan_pairs(const RunView& run, const LinkSearch& search, unsigned round) {
  const size_t ends = search.ends.size();
  const unsigned surveying = rounds_of_survey(run, ends);
  const unsigned rounds = run.thorough() ? surveying + kRetestRounds : kQuickPairRounds;
  if (ends < 2 || round >= rounds + kExtraRounds) return {};

  PairPlanner planner(run, search, round);
  if (round >= rounds) {
    if (planner.short_of_witnesses()) planner.follow_up(true);
  } else if (run.thorough() && ends <= kAllPairsNodes && round < surveying) {
    planner.pair_in_turn();
  } else if (round == 0) {
    planner.pair_neighbours();
  } else {
    if (!run.thorough() || round >= surveying || round < kQuickPairRounds - 1) planner.follow_up(round + 1 == rounds);
    if (round > 1 && ends <= kFewEnds) {
      planner.missed_load_across() ? planner.pair_across(true) : planner.pair_strangers();
    } else {
      planner.pair_across(round < surveying);
    }
  }
  if (run.inputs().has_pair_turn() && !planner.has_pairs()) planner.take_turn(run.inputs().pair_turn());
  return planner.take_plan();
}

}  // namespace muster
