#include <fmt/core.h>

#include <filesystem>
#include <set>

#include "common/errors.h"
#include "common/text.h"
#include "coordinator/cli/command.h"
#include "coordinator/cli/delivery.h"
#include "coordinator/cli/job_options.h"
#include "coordinator/cli/live_run.h"
#include "coordinator/cli/run_options.h"
#include "coordinator/cli/stored_run.h"
#include "coordinator/inputs/standard.h"
#include "coordinator/report/layout.h"
#include "coordinator/serve/api/client.h"
#include "coordinator/store/record_file.h"
#include "muster/v1/compatibility.pb.h"

namespace muster {
namespace {

using TraitsByNode = std::map<std::string, Traits>;

Flags diff_flags() {
  return Flags{{"all", "", "Also list the traits that agree"},
               {"history", "FILE", "Where a side of the form NODE@RUN or NODE@TIME is looked up"},
               {"timeout", "DURATION", "For each host's fingerprint (default 50s)"}} +
         server_flags() + trust_flags() + software_flags() + output_flags();
}

v1::Record fingerprint_of_host(const std::string& host, Settings settings, const Services& services) {
  settings.set("hosts", {host}, Settings::Source::kFlag, in_quotes(host));
  v1::Inputs inputs = inputs_of(settings);
  inputs.mutable_job()->set_scan(v1::Job::WHOLE);
  v1::Record record = LiveRun(settings, services, std::move(inputs)).finish();
  for (const auto& trial : record.evidence().trials()) {
    if (trial.outcome().has_failure())
      throw InputError(fmt::format("{}: {}", printable(host), describe(trial.outcome().failure())));
  }
  return record;
}

v1::Record past_run_of(const std::string& node, const std::string& which, const Settings& settings) {
  // A file gives the same answer, and needs no running server.
  if (!asks_server(settings) || (settings.has("history") && !settings.has_flag("server")))
    return run_in_file(settings, which, node);
  try {
    return run_on_server(settings, which, node);
  } catch (const ServerError& error) {
    throw InputError(error.what());
  }
}

// FILE, FILE#NODE, NODE@RUN or HOST. A single node is under no name, so that it pairs with any other.
TraitsByNode read_side(const std::string& side, const Settings& settings, const Services& services) {
  std::error_code ignored;
  if (const size_t at = side.rfind('@'); at != std::string::npos &&
                                         (settings.has("history") || settings.has("server")) &&
                                         !std::filesystem::exists(side.substr(0, side.rfind('#')), ignored)) {
    const std::string node = side.substr(0, at);
    return {{"", traits_in(past_run_of(node, side.substr(at + 1), settings), node, side)}};
  }
  const size_t mark = std::filesystem::exists(side, ignored) ? std::string::npos : side.rfind('#');
  const std::string file = side.substr(0, mark);
  const bool is_file = std::filesystem::is_regular_file(file, ignored) ||
                       side.find_first_of("/#") != std::string::npos || lower(side).ends_with(".json");
  const v1::Record record = is_file ? read_record(file) : fingerprint_of_host(side, settings, services);
  const RunView run(record);
  if (mark != std::string::npos || run.nodes().size() < 2)
    return {{"", traits_in(record, mark == std::string::npos ? "" : side.substr(mark + 1), file)}};
  TraitsByNode by_node;
  for (const auto* node : run.nodes()) by_node[node->name()] = traits_of(run, *node);
  return by_node;
}

// Returns the number that differ.
size_t compare_traits(const std::string& node, std::vector<Traits> sides, bool list_all, v1::Comparison& comparison) {
  even_out(sides);
  size_t differing = 0;
  for (const auto& name : names_in(sides)) {
    const auto shown = [&](const Traits& side) {
      return value_in(side, name).empty() ? "-" : printable(value_in(side, name));
    };
    const bool differs = shown(sides[0]) != shown(sides[1]);
    comparison.set_traits_compared(comparison.traits_compared() + 1);
    differing += differs ? 1 : 0;
    if (!differs && !list_all) continue;
    auto& row = *comparison.add_differences();
    row.set_node(printable(node));
    row.set_trait(printable(name));
    row.set_first(shown(sides[0]));
    row.set_second(shown(sides[1]));
  }
  return differing;
}

size_t compare_sides(const TraitsByNode& first, const TraitsByNode& second, bool list_all, v1::Comparison& comparison) {
  const auto presence = [](bool there) { return Traits{{"fingerprint", there ? "taken" : "none"}}; };
  std::set<std::string> nodes;
  for (const auto* side : {&first, &second}) {
    for (const auto& [node, traits] : *side) nodes.insert(node);
  }
  if (nodes.size() == first.size() + second.size())
    throw InputError("the two sides share no node; name one of a record as RECORD#NODE");
  size_t differing = 0;
  for (const auto& node : nodes) {
    const bool in_both = first.contains(node) && second.contains(node);
    differing += compare_traits(node,
                                in_both ? std::vector{first.at(node), second.at(node)}
                                        : std::vector{presence(first.contains(node)), presence(second.contains(node))},
                                list_all, comparison);
  }
  return differing;
}

std::string comparison_text(const v1::Comparison& comparison, size_t differing) {
  std::vector<Row> rows{{"trait", comparison.first(), comparison.second()}};
  for (const auto& row : comparison.differences())
    rows.push_back({row.node().empty() ? row.trait() : row.node() + ": " + row.trait(), row.first(), row.second()});
  return fmt::format("{}{} of {} traits differ\n", rows.size() > 1 ? draw_table(rows, "lll") + "\n" : "", differing,
                     comparison.traits_compared());
}

int run_diff(const Settings& settings, const Services& services) {
  const Delivery delivery(settings);
  const std::string first = settings.text("FIRST").value_or("");
  const std::string second = settings.text("SECOND").value_or("");
  v1::Comparison comparison;
  comparison.set_first(printable(first));
  comparison.set_second(printable(second));
  const TraitsByNode of_first = read_side(first, settings, services);
  const TraitsByNode of_second = read_side(second, settings, services);
  const size_t differing = compare_sides(of_first, of_second, settings.is_on("all"), comparison);
  delivery.write(delivery.wants_json() ? to_json(comparison) : comparison_text(comparison, differing));
  return differing == 0 ? 0 : 1;
}

const CommandRegistration kDiffCommand(
    {.name = "diff",
     .purpose = "Compare two nodes: each a HOST, a saved fingerprint, RECORD#NODE or NODE@RUN",
     .flags = diff_flags(),
     .argument = "FIRST SECOND",
     .run = run_diff});

}  // namespace
}  // namespace muster
