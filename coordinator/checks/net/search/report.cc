#include <fmt/core.h>

#include <algorithm>

#include "common/text.h"
#include "coordinator/checks/baselines.h"
#include "coordinator/checks/net/search/cuts.h"
#include "coordinator/checks/net/search/losses.h"
#include "coordinator/checks/net/search/search.h"
#include "coordinator/checks/net/search/survey.h"
#include "coordinator/checks/net/search/suspects.h"
#include "coordinator/checks/net/search/uplinks.h"

namespace muster {
namespace {

// The rate of one end in one direction, as its history knows it.
Rate link_rate(const Survey& survey, size_t end, Way way) {
  const auto& search = survey.search();
  const std::string_view direction = way == kSend ? "send" : "receive";
  return {.node = survey.name(end),
          .name = std::string(search.symmetric ? kLinkMeasurement : direction),
          .component = search.ends[end].part.component,
          .conditions = fmt::format("{}{}", search.ends[end].make.empty() ? "link" : search.ends[end].make,
                                    search.margins ? ", scattering" : "")};
}

// What a design's links used to carry. An end that is alone in its design has only slower ones to run with.
double usual_rate(const RunView& run, const Survey& survey, const Design& design) {
  std::vector<double> rates;
  for (const size_t end : design.ends) {
    if (const auto past = own_past(run, survey.search().check, link_rate(survey, end, kSend))) rates.push_back(*past);
  }
  std::ranges::sort(rates);
  return rates.size() < 2 || 2 * rates.size() < design.ends.size() ? 0 : rates[(rates.size() - 1) / 2];
}

// The whole of a design against what it should carry.
void report_design(const RunView& run, const Survey& survey, size_t index, ResultDraft& result) {
  const auto& design = survey.designs()[index];
  const double rate = survey.peer_rate(index);
  if (rate <= 0) return;
  auto& measurement = result.measure(std::string(kLinkMeasurement), rate, "GB/s");
  if (survey.designs().size() > 1) {
    result.note(
        fmt::format("{} are compared among themselves, at {} GB/s", survey.host_list(design.ends), rounded(rate)));
  }
  const double usual = usual_rate(run, survey, design);
  double specified = design.specification.value_or(0);
  // A port's stated speed is only a guide, so a fall from the usual rate comes before it.
  const bool by_history = usual > specified || (!design.from_policy && rate < usual * (1 - survey.margins().warn));
  if (by_history) specified = usual;
  if (specified <= 0) return;
  measurement.set_expected(specified);
  measurement.set_reference(design.from_policy ? "policy" : "specification");
  if (by_history) measurement.set_reference("history");
  const v1::Status severity = survey.severity(rate / specified);
  if (severity == v1::PASS || survey.search().flows.back().round == 0) return;
  const bool all = design.ends.size() == survey.size();
  result.find(
      {.id = "net.slow_rail",
       .severity = design.from_policy || by_history ? severity : v1::WARN,
       .summary =
           fmt::format("{} is slow on {}", survey.search().rail, all ? "all nodes" : survey.host_list(design.ends)),
       .evidence = fmt::format("the best links read {} GB/s, {} under the {} expected from the {}", rounded(rate),
                               percent_short(rate / specified), rounded(specified), measurement.reference()),
       .fix = "look for a shared setting or switch; " + if_normal(measurement.reference()),
       .in_doubt = survey.names(design.ends)});
}

void report_end(const Survey& survey, const Losses& losses, size_t end, ResultDraft& result) {
  for (const Way way : kWays) {
    if (survey.flows(end, way).empty() || (survey.search().symmetric && way == kReceive)) continue;
    const Rate rate = link_rate(survey, end, way);
    auto& measurement = result.measure(rate.name, survey.best(end, way), "GB/s");
    measurement.set_conditions(rate.conditions);
    measurement.set_expected(survey.reference(end));
    measurement.set_reference("peers");
  }
  if (const auto loss = losses.of(end, kSend)) result.measure("retransmitted", 100 * *loss, "%");
}

void remark_on_topology(const RunView& run, const Survey& survey, Assessment& out) {
  if (run.inputs().topology().empty()) return;
  Ends unlisted = survey.order();
  std::erase_if(unlisted, [&](size_t end) { return survey.tree().leaf_of(end) != 0; });
  const std::string remark = fmt::format("the topology does not list {}", survey.host_list(unlisted));
  if (!unlisted.empty() && std::ranges::count(out.remarks(), remark) == 0) out.remark(remark);
}

}  // namespace

void report_links(const RunView& run, const LinkSearch& search, Assessment& out) {
  if (search.flows.empty()) return;
  const Survey survey(run, search);
  Explained explained(search.flows.size());
  auto findings = blame_uplinks(survey, explained);
  const Cuts cuts(survey, explained);
  auto suspects = judge_suspects(survey, explained, cuts);
  // A full uplink drops packets.
  for (size_t index = 0; cuts.exists() && index < explained.size(); ++index) {
    if (survey.between_proven(index) && survey.slow(index)) explained[index] = true;
  }
  const Losses losses(survey, explained);

  Ends measured = survey.order();
  std::erase_if(measured, [&](size_t end) { return survey.flows(end, kSend).empty(); });
  auto& rail = out.add(survey.names(measured), {.component = search.rail});
  rail.measure("rounds", search.flows.back().round + 1, "");
  for (size_t design = 0; design < survey.designs().size(); ++design) report_design(run, survey, design, rail);
  std::ranges::move(cuts.findings(), std::back_inserter(findings));
  std::ranges::move(suspects.for_rail, std::back_inserter(findings));
  if (auto finding = losses.rail_finding()) findings.push_back(std::move(*finding));
  for (auto& finding : findings) rail.find(std::move(finding));

  for (const size_t end : measured) {
    auto& result = out.add({survey.name(end)}, search.ends[end].part);
    report_end(survey, losses, end, result);
    const auto slow = suspects.by_end.find(end);
    if (auto finding = losses.finding_for(end, slow != suspects.by_end.end())) result.find(std::move(*finding));
    if (slow != suspects.by_end.end()) result.find(std::move(slow->second));
  }
  remark_on_topology(run, survey, out);
}

std::optional<double> healthy_link_rate(const RunView& run, const LinkSearch& search) {
  const Survey survey(run, search);
  std::optional<double> slowest;
  for (size_t design = 0; design < survey.designs().size(); ++design) {
    const double rate = survey.peer_rate(design);
    if (rate > 0) slowest = std::min(rate, slowest.value_or(rate));
  }
  return slowest;
}

}  // namespace muster
