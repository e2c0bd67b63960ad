#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "kernels/gpu/nccl/nccl_library.h"
#include "kernels/gpu/support/device.h"
#include "kernels/runtime/worker.h"

namespace muster {

// Empty for a precision that NCCL does not reduce.
std::optional<NcclType> nccl_type(v1::Precision precision);

// This task's rank among those of its group, on device 0. Every member waits for the other ranks, with the task's
// deadline as the only way out.
class Communicator {
 public:
  // Opening connections takes seconds on a large job, so the NCCL communicator outlives this object: the next task
  // takes it over if its group is the same processes in the same order. `time_sliced` says that ranks share a GPU.
  Communicator(TaskContext& context, bool time_sliced);

  const NcclLibrary& library() const { return nccl_; }
  unsigned rank() const { return context_.task().group().rank(); }
  unsigned size() const { return context_.task().group().size(); }
  bool time_sliced() const { return time_sliced_; }
  // The number of ranks that NCCL itself counts.
  unsigned world_size() const;
  // See nccl_transports. NCCL connects on first use, so ask after the work.
  std::string transport() const;
  // For the library's other collectives.
  static NcclComm* handle();
  cudaStream_t stream() const { return stream_.get(); }

  // Queues an all-reduce on stream(). `in` may be `out`.
  void sum(const void* in, void* out, size_t elements, NcclType type);
  // Work that is queued after this starts at the same moment on all ranks.
  void line_up();
  // The largest of all ranks' values, none of which is negative.
  double largest(double value);
  // Before 2.23 NCCL lets ranks of different releases connect.
  bool all_ranks_have(NcclType type) { return largest(nccl_.has(type) ? 0 : 1) < 0.5; }
  // Until stream() is idle. Throws on an error that NCCL meets meanwhile, such as a peer that has gone.
  void wait();

 private:
  void connect();
  void disconnect() const;
  void check(int status, std::string_view call) const;
  std::string next_key();

  TaskContext& context_;
  bool time_sliced_;
  const NcclLibrary& nccl_;
  Stream stream_;
  DeviceBuffer scalar_;
  unsigned gathers_ = 0;
};

}  // namespace muster
