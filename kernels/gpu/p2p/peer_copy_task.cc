#include <algorithm>
#include <chrono>
#include <deque>
#include <thread>
#include <vector>

#include "common/numbers.h"
#include "kernels/gpu/p2p/peer_gpu.h"
#include "kernels/runtime/worker.h"
#include "muster/v1/p2p.pb.h"

namespace muster {
namespace {

// A context takes a third of a second. An error here is met again, and reported, when the device is opened.
void create_contexts_at_once(int devices) {
  const DriverCallScope call("cudaSetDevice", std::chrono::seconds(25), DriverCallScope::Work::kLoadsLibraries);
  std::vector<std::jthread> threads;
  threads.reserve(devices);
  for (int device = 0; device < devices; ++device) {
    threads.emplace_back([device] {
      if (cudaSetDevice(device) == cudaSuccess) cudaFree(nullptr);
    });
  }
}

struct Transfer {
  PeerGpu& from;
  PeerGpu& to;
  const PeerAccess& access;
};

// Each transfer has a pattern of its own, so what an earlier one left behind cannot pass for it.
void copy_at_once(const std::vector<Transfer>& transfers, uint64_t seed, v1::PeerCopyReport& report) {
  seed += report.copies_size();
  for (const auto& transfer : transfers) transfer.from.prepare(scramble(seed++));
  for (const auto& transfer : transfers) transfer.from.send_to(transfer.to);
  for (const auto& [from, to, access] : transfers) {
    auto& copy = *report.add_copies();
    copy.set_from(from.device());
    copy.set_to(to.device());
    access.describe(copy);
    copy.set_gb_per_s(from.gb_per_s());
    to.verify(from, copy);
  }
}

v1::PeerCopyReport measure_peer_copies(const v1::PeerCopyTask& task, TaskContext& context) {
  const int devices = context.task().gpus_size();
  create_contexts_at_once(devices);
  std::deque<PeerGpu> gpus;
  for (int device = 0; device < devices; ++device) gpus.emplace_back(device, std::max(task.mib(), 1U) * kMebibyte);

  v1::PeerCopyReport report;
  for (const auto& round : task.rounds()) {
    std::deque<PeerAccess> accesses;
    std::vector<Transfer> there;
    std::vector<Transfer> back;
    for (const auto& pair : round.pairs()) {
      PeerGpu& first = gpus.at(pair.first());
      PeerGpu& second = gpus.at(pair.second());
      const PeerAccess& access = accesses.emplace_back(first.device(), second.device());
      there.push_back({first, second, access});
      back.push_back({second, first, access});
    }
    copy_at_once(there, task.seed(), report);
    copy_at_once(back, task.seed(), report);
  }
  return report;
}

const TaskHandler kPeerCopyHandler(measure_peer_copies);

}  // namespace
}  // namespace muster
