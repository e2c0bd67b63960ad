// A worker that gets no processor reads a healthy link as slow. Such a transfer is no evidence, and is done again.
#pragma once

#include <string>
#include <vector>

#include "coordinator/checks/net/search/search.h"
#include "muster/v1/net.pb.h"

namespace muster {

// How much of one flow's time its workers were kept from it.
struct HeldFlow {
  double share = 0;
  // Of LinkSearch::ends, the one that was kept longer.
  size_t end = 0;
};

HeldFlow held_flow(const Flow& flow, const v1::TransferResult& sender, const v1::TransferResult& receiver,
                   double measure_s);

struct StarvedTransfer {
  Pair pair;
  unsigned round = 0;
  HeldFlow held;
};

// Takes out both flows of each transfer that would be judged otherwise had its workers run. `held` is by flow.
std::vector<StarvedTransfer> take_out_starved(const RunView& run, const std::vector<HeldFlow>& held,
                                              LinkSearch& search);

// The starved transfers that have not been made good, as far as their ends are still worth a try.
PairRound repeat_starved(const LinkSearch& search, const std::vector<StarvedTransfer>& starved);

// For each end, why starvation has left too little evidence of it; else null.
std::vector<const StarvedTransfer*> starved_ends(const LinkSearch& search, const std::vector<StarvedTransfer>& starved);

Finding starved_finding(const std::string& node, std::string evidence);

}  // namespace muster
