// The node's NCCL, 2.7 or later. Its few types have not changed since then, so they are declared here and the build
// needs no header.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "common/shared_library.h"
#include "common/unique_fd.h"

namespace muster {

struct NcclId {
  std::array<char, 128> bytes;
};

struct NcclComm;

enum class NcclType : int { kUint64 = 5, kFloat16 = 6, kFloat32 = 7, kFloat64 = 8, kBfloat16 = 9 };
enum class NcclOperation : int { kSum = 0, kMax = 2 };

class NcclLibrary {
 public:
  // Loads it the first time. Throws TaskError::unavailable.
  static const NcclLibrary& get();

  // "NCCL 2.28.9"
  std::string name() const;
  bool has(NcclType type) const;

  // All that NCCL has logged in this process, at its INFO level.
  std::string log() const;

  // Throws a TaskError that names the call and quotes NCCL's warning, which says far more than its code.
  void check(int status, std::string_view call) const;

  int (*get_unique_id)(NcclId*) = nullptr;
  int (*comm_init_rank)(NcclComm**, int ranks, NcclId, int rank) = nullptr;
  int (*comm_count)(NcclComm*, int*) = nullptr;
  int (*comm_get_async_error)(NcclComm*, int*) = nullptr;
  int (*comm_abort)(NcclComm*) = nullptr;
  int (*all_reduce)(const void* in, void* out, size_t count, NcclType, NcclOperation, NcclComm*,
                    cudaStream_t) = nullptr;
  int (*reduce_scatter)(const void* in, void* out, size_t count, NcclType, NcclOperation, NcclComm*,
                        cudaStream_t) = nullptr;
  int (*all_gather)(const void* in, void* out, size_t count, NcclType, NcclComm*, cudaStream_t) = nullptr;
  int (*broadcast)(const void* in, void* out, size_t count, NcclType, int root, NcclComm*, cudaStream_t) = nullptr;
  int (*send)(const void* in, size_t count, NcclType, int peer, NcclComm*, cudaStream_t) = nullptr;
  int (*receive)(void* out, size_t count, NcclType, int peer, NcclComm*, cudaStream_t) = nullptr;
  int (*group_start)() = nullptr;
  int (*group_end)() = nullptr;

 private:
  NcclLibrary();

  UniqueFd log_;
  int version_ = 0;  // 22809, also for the releases that code it with one digit less
  const char* (*get_error_string_)(int) = nullptr;
};

}  // namespace muster
