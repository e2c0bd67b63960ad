#include "kernels/gpu/nccl/communicator.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "common/text.h"
#include "kernels/gpu/nccl/nccl_log.h"
#include "kernels/runtime/gather.h"

namespace muster {
namespace {

// The process's one NCCL communicator.
struct Connection {
  NcclComm* comm = nullptr;
  std::string id;
  unsigned size = 0;
  unsigned rank = 0;
  size_t log_start = 0;
};

Connection& connection() {
  static Connection kept;
  return kept;
}

const NcclLibrary& nccl_on_first_device() {
  open_device();
  return NcclLibrary::get();
}

}  // namespace

std::optional<NcclType> nccl_type(v1::Precision precision) {
  if (precision == v1::FP32) return NcclType::kFloat32;
  if (precision == v1::FP16) return NcclType::kFloat16;
  if (precision == v1::BF16) return NcclType::kBfloat16;
  return std::nullopt;
}

Communicator::Communicator(TaskContext& context, bool time_sliced)
    : context_(context), time_sliced_(time_sliced), nccl_(nccl_on_first_device()), scalar_(sizeof(double)) {
  if (rank() >= size()) throw TaskError::unavailable("an NCCL task needs a group");
  const Connection& kept = connection();
  const std::string offer = kept.size == size() && kept.rank == rank() ? kept.id : "";
  if (!gather_agreement(next_key(), offer).all_alike || offer.empty()) connect();
}

// A kernel that waits for a lost peer would block every cudaFree on the way out, and the error would never be told.
void Communicator::check(int status, std::string_view call) const {
  try {
    nccl_.check(status, call);
  } catch (const TaskError&) {
    disconnect();
    throw;
  }
}

void Communicator::disconnect() const {
  // Unlike ncclCommDestroy, it needs no peer to be alive.
  if (connection().comm != nullptr) nccl_.comm_abort(connection().comm);
  connection() = {};
}

void Communicator::connect() {
  disconnect();
  Connection& kept = connection();
  kept = {.size = size(), .rank = rank(), .log_start = nccl_.log().size()};

  NcclId id{};
  if (rank() == 0) check(nccl_.get_unique_id(&id), "ncclGetUniqueId");
  const std::string own_id = rank() == 0 ? std::string(id.bytes.begin(), id.bytes.end()) : "";
  const std::string shared_id = gather_agreement(next_key(), own_id).first_part;
  shared_id.copy(id.bytes.data(), id.bytes.size());

  NcclComm* comm = nullptr;
  check(nccl_.comm_init_rank(&comm, static_cast<int>(size()), id, static_cast<int>(rank())), "ncclCommInitRank");
  kept.comm = comm;
  kept.id = std::to_string(std::hash<std::string>{}(shared_id));
}

std::string Communicator::next_key() { return fmt::format("nccl-{}", gathers_++); }

unsigned Communicator::world_size() const {
  int count = 0;
  check(nccl_.comm_count(connection().comm, &count), "ncclCommCount");
  return count;
}

NcclComm* Communicator::handle() { return connection().comm; }

std::string Communicator::transport() const { return nccl_transports(nccl_.log(), connection().log_start); }

void Communicator::sum(const void* in, void* out, size_t elements, NcclType type) {
  check(nccl_.all_reduce(in, out, elements, type, NcclOperation::kSum, connection().comm, stream()), "ncclAllReduce");
}

void Communicator::line_up() {
  if (time_sliced_) {
    wait();
    gather_agreement(next_key(), "");
  } else {
    sum(scalar_.data(), scalar_.data(), 1, NcclType::kFloat64);
  }
}

// Through the agents every rank gets every value, which would grow with the square of a real job's size.
double Communicator::largest(double value) {
  if (time_sliced_) {
    for (const auto& part : context_.all_gather(next_key(), fmt::format("{}", value))) {
      value = std::max(value, parse_number<double>(part).value_or(value));
    }
    return value;
  }
  void* const scalar = scalar_.data();
  check_cuda(cudaMemcpyAsync(scalar, &value, sizeof value, cudaMemcpyHostToDevice, stream()), "cudaMemcpyAsync");
  // NVLS has no maximum of doubles. Those that are not negative have the order of their bits.
  check(nccl_.all_reduce(scalar, scalar, 1, NcclType::kUint64, NcclOperation::kMax, connection().comm, stream()),
        "ncclAllReduce");
  wait();
  check_cuda(cudaMemcpy(&value, scalar, sizeof value, cudaMemcpyDeviceToHost), "cudaMemcpy");
  return value;
}

void Communicator::wait() {
  check_cuda(cudaGetLastError(), "a kernel launch");
  cudaError_t state = cudaSuccess;
  while ((state = cudaStreamQuery(stream())) == cudaErrorNotReady) {
    int error = 0;
    check(nccl_.comm_get_async_error(connection().comm, &error), "ncclCommGetAsyncError");
    check(error, "ncclAllReduce");
    std::this_thread::yield();
  }
  check_cuda(state, "cudaStreamQuery after ncclAllReduce");
  cudaGetLastError();  // "not ready" may linger as the last error
}

}  // namespace muster
