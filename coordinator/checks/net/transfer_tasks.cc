#include "coordinator/checks/net/transfer_tasks.h"

#include <algorithm>

#include "muster/v1/net.pb.h"

namespace muster {
namespace {

constexpr uint32_t kMbitPerStream = 10000;
constexpr uint32_t kMostStreams = 16;
// Clouds state no speed, and limit each connection to a part of it.
constexpr uint32_t kStreamsAtUnknownSpeed = 4;

uint32_t streams_for(const RailEnd& end) {
  const uint32_t speed = end.interface->speed_mbit();
  const uint32_t wanted = speed > 0 ? (speed + kMbitPerStream - 1) / kMbitPerStream : kStreamsAtUnknownSpeed;
  const uint32_t threads = end.node->fingerprint().cpu().usable_threads();
  return end.interface->loopback() ? 1 : std::clamp(threads / 2, 1U, std::min(wanted, kMostStreams));
}

}  // namespace

void add_transfer(Tasks& tasks, const Rail& rail, const Pair& pair, std::chrono::milliseconds each_way, size_t rails) {
  using std::chrono::seconds;
  v1::TransferTask spec;
  spec.set_rail(rail.name);
  spec.set_streams(std::max(streams_for(rail.ends[pair.first]), streams_for(rail.ends[pair.second])));
  spec.set_measure_ms(each_way.count());
  Tasks both;
  for (const size_t end : {pair.first, pair.second}) {
    spec.set_address(rail.ends[end].address);
    both.push_back(make_task(rail.ends[end].node->name(), spec, seconds(10) + rails * (2 * each_way + seconds(2))));
  }
  form_group(both, pair_group_name(rail.name, pair));
  std::ranges::move(both, std::back_inserter(tasks));
}

}  // namespace muster
