// simulate: runs the real checks on modelled fleets with seeded faults, and prints a table of what they found.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include "common/files.h"
#include "common/text.h"
#include "coordinator/report/html/html_report.h"
#include "coordinator/store/record_file.h"
#include "tests/sim/model/faults.h"
#include "tests/sim/model/simulation.h"

namespace muster {
namespace {

struct Study {
  Layout layout{.rails = 2, .leaf_size = 16};
  std::vector<unsigned> sizes{64, 1024, 16384};
  std::vector<std::string> kinds = fault_kinds();
  std::vector<std::string> only;
  unsigned runs = 20;
  bool explain = false;
  bool timeline = false;
  std::string record;
  std::string html;
};

struct Row {
  unsigned exact = 0;
  unsigned drained_healthy = 0;
  unsigned false_alarms = 0;
  unsigned pair_rounds = 0;
  double modelled_s = 0;
  double coordinator_s = 0;
};

void explain_miss(const Layout& layout, const Truth& truth, const v1::Record& record) {
  std::cerr << fmt::format("seed {}: the faults are {:.200} {}\n", layout.seed, join(truth.culprits, " "),
                           join(truth.parts, " "));
  auto missed = truth.culprits;
  for (const auto& finding : record.findings()) {
    if (finding.nodes_size() == 1 && finding.severity() == v1::FAIL && truth.culprits.contains(finding.nodes(0))) {
      missed.erase(finding.nodes(0));
      continue;
    }
    std::cerr << fmt::format("  {} {} {:.80}: {:.200}; {:.300}\n", v1::Status_Name(finding.severity()), finding.id(),
                             join(finding.nodes(), ","), finding.summary(), finding.evidence());
  }
  if (!missed.empty()) std::cerr << fmt::format("  missed {:.200}\n", join(missed, " "));
}

void print_timeline(const v1::Record& record) {
  const auto& trials = record.evidence().trials();
  for (auto first = trials.begin(); first != trials.end();) {
    const auto last = std::find_if(first, trials.end(), [&](const v1::Trial& each) {
      return each.task().check() != first->task().check() || each.task().round() != first->task().round();
    });
    double longest_s = 0;
    for (auto each = first; each != last; ++each) longest_s = std::max(longest_s, each->outcome().seconds());
    std::cerr << fmt::format("  {} round {}: {} tasks, the longest {:.2f} s\n", first->task().check(),
                             first->task().round() + 1, last - first, longest_s);
    first = last;
  }
}

Row study_fault(const Study& study, unsigned nodes, const std::string& kind) {
  Row row;
  for (unsigned index = 0; index < study.runs; ++index) {
    Layout layout = study.layout;
    layout.nodes = nodes;
    layout.seed += index;
    layout.topology = has_topology(kind, layout.seed);
    World world(layout);
    const Truth truth = seed_fault(world, kind);
    const Simulated run = simulate(world, study.only);
    const Score scored = score(truth, run.record);
    row.exact += scored.exact ? 1 : 0;
    row.drained_healthy += scored.drained_healthy ? 1 : 0;
    row.false_alarms += scored.false_alarm ? 1 : 0;
    row.pair_rounds = std::max(row.pair_rounds, run.pair_rounds);
    row.modelled_s = std::max(row.modelled_s, run.record.evidence().seconds());
    row.coordinator_s = std::max(row.coordinator_s, run.coordinator_s);
    if (!study.record.empty()) replace_file(study.record, to_json(run.record));
    if (!study.html.empty()) replace_file(study.html, html_report(run.record));
    if (study.timeline) print_timeline(run.record);
    if (study.explain && (!scored.exact || scored.false_alarm)) explain_miss(layout, truth, run.record);
  }
  return row;
}

void print_table(const Study& study) {
  std::cout << "| nodes | fault | runs | named exactly | drained a healthy node | any stray finding | pair rounds | "
               "modelled s | coordinator s |\n| --- | --- | --- | --- | --- | --- | --- | --- | --- |\n";
  for (const unsigned nodes : study.sizes) {
    for (const auto& kind : study.kinds) {
      if (kind == "gpu" && study.layout.gpus == 0) continue;
      const Row row = study_fault(study, nodes, kind);
      std::cout << fmt::format("| {} | {} | {} | {} | {} | {} | {} | {:.1f} | {:.2f} |\n", nodes, kind, study.runs,
                               row.exact, row.drained_healthy, row.false_alarms, row.pair_rounds, row.modelled_s,
                               row.coordinator_s)
                << std::flush;
    }
  }
}

int run_study(int argc, char** argv) {
  Study study;
  CLI::App app("Runs Muster's checks on modelled fleets. Rounds and seconds are the most of any run.");
  app.add_option("--nodes", study.sizes, "The sizes of the fleets")->delimiter(',')->check(CLI::Range(32, 60000));
  app.add_option("--faults", study.kinds, "The kinds of fault")->delimiter(',')->check(CLI::IsMember(fault_kinds()));
  app.add_option("--only", study.only, "Checks or families; by default all")->delimiter(',');
  app.add_option("--runs", study.runs, "For each size and fault");
  app.add_option("--seed", study.layout.seed, "That of the first run");
  app.add_option("--rails", study.layout.rails, "Ethernet rails")->check(CLI::Range(1, 8));
  app.add_option("--gpus", study.layout.gpus, "On each node")->check(CLI::Range(0, 8));
  app.add_flag("--infiniband", study.layout.infiniband, "A port beside each GPU");
  app.add_option("--dips", study.layout.dips, "The share of link samples that are slow by chance")
      ->check(CLI::Range(0.0, 1.0));
  app.add_flag("--explain", study.explain, "Print the findings of each miss");
  app.add_flag("--timeline", study.timeline, "Print each round of each run");
  app.add_option("--record", study.record, "Save the JSON record of the last run");
  app.add_option("--html", study.html, "Save the HTML report of the last run");
  CLI11_PARSE(app, argc, argv);
  print_table(study);
  return 0;
}

}  // namespace
}  // namespace muster

int main(int argc, char** argv) {
  try {
    return muster::run_study(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 2;
  }
}
