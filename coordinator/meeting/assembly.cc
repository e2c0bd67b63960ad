#include "coordinator/meeting/assembly.h"

#include <future>

#include "coordinator/inputs/host_list.h"

namespace muster {
namespace {

// Raises `leading`, if there is one, before it waits for members.
Assembly assemble_by(const MeetingPlan& plan, const AssemblyTerms& terms, const Patience& patience, const Say& say,
                     std::atomic<bool>* leading = nullptr) {
  // Where the line gives no count of nodes, there may be no leader to wait for.
  constexpr double kUncountedSeconds = 10;
  const Invitation invitation(plan, terms.secret);
  // Removing a killed leader's note is not atomic, so two can be elected. The one whose note is gone searches again.
  for (;;) {
    LeaderSearch found = find_leader(plan, invitation, terms.own, terms.notes,
                                     plan.most == 0 ? patience.at_most(kUncountedSeconds) : patience, say);
    if (!found.lead || patience.cancelled()) return {.found = std::move(found)};
    if (leading != nullptr) *leading = true;
    const LeaderNote* note = plan.elects() ? found.note.get() : nullptr;
    if (auto gathering = gather(plan, invitation, terms.own, note, patience, say))
      return {.gathering = std::move(gathering)};
  }
}

// Empty unless the whole count came.
std::optional<Assembly> assemble_without_master(const AssemblyTerms& terms, const Patience& patience) {
  constexpr double kMastersHeadStart = 3;
  patience.at_most(kMastersHeadStart).sit_out();
  if (patience.over()) return std::nullopt;
  MeetingPlan plan = terms.plan;
  plan.id += " without " + plan.leader_name;
  plan.leader_hosts.clear();
  plan.job_port = 0;
  try {
    Assembly assembly = assemble_by(plan, terms, patience, [](const std::string& /*line*/) {});
    if (assembly.found.line || (assembly.gathering && assembly.gathering->missing.empty())) return assembly;
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): with no free port, the usual wait goes on
  }
  return std::nullopt;
}

template <typename Result>
bool is_ready(const std::future<Result>& result, std::chrono::milliseconds wait = {}) {
  return result.valid() && result.wait_for(wait) == std::future_status::ready;
}

}  // namespace

Assembly assemble(const AssemblyTerms& terms, const Patience& patience, const Say& say) {
  const MeetingPlan& plan = terms.plan;
  if (!terms.shares_notes || plan.under_scheduler() || plan.elects() || plan.most == 0 || plan.one_per_node)
    return assemble_by(plan, terms, patience, say);

  // A real master stays away from the spare meeting, so only one of the two can fill.
  std::atomic<bool> end_usual = false;
  std::atomic<bool> end_spare = false;
  auto* leading = Host{plan.leader_name}.is_loopback() ? nullptr : &end_spare;
  auto usual = std::async(std::launch::async, [&] {
    return assemble_by(plan, terms, {patience.until, &end_usual}, say, leading);
  });
  auto spare = std::async(std::launch::async, [&] {
    return assemble_without_master(terms, {patience.until, &end_spare});
  });
  while (!is_ready(usual, kWaitStep) && !patience.cancelled()) {
    if (auto assembly = is_ready(spare) ? spare.get() : std::nullopt) {
      end_usual = true;
      return *std::move(assembly);
    }
  }
  end_usual = end_spare = true;
  return usual.get();
}

}  // namespace muster
