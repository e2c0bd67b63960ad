#include "kernels/gpu/support/device.h"

#include <fmt/core.h>

#include <map>

#include "common/numbers.h"
#include "kernels/runtime/worker.h"

namespace muster {

void check_cuda(cudaError_t status, std::string_view call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next task would take this error for its own
  throw TaskError::call_failed(call, status,
                               fmt::format("{}, {}", cudaGetErrorName(status), cudaGetErrorString(status)));
}

const cudaDeviceProp& open_device(int index) {
  static std::map<int, cudaDeviceProp> opened;
  // Eight GPUs that start at once without persistence mode can take ten seconds.
  const DriverCallScope call("cudaSetDevice", std::chrono::seconds(18), DriverCallScope::Work::kLoadsLibraries);
  check_cuda(cudaSetDevice(index), "cudaSetDevice");
  if (!opened.contains(index)) {
    check_cuda(cudaFree(nullptr), "cudaSetDevice");  // before CUDA 12 the first real call creates the context
    cudaDeviceProp properties{};
    check_cuda(cudaGetDeviceProperties(&properties, index), "cudaGetDeviceProperties");
    opened.emplace(index, properties);
  }
  return opened.at(index);
}

void await_stream(cudaStream_t stream, std::string_view work) {
  const std::string name = fmt::format("cudaStreamSynchronize after {}", work);
  check_cuda(cudaGetLastError(), work);
  const DriverCallScope call(name);
  check_cuda(cudaStreamSynchronize(stream), name);
}

size_t free_device_bytes() {
  size_t free = 0;
  size_t total = 0;
  check_cuda(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return free;
}

double settled_median(const std::vector<double>& series) {
  return median({series.begin() + static_cast<long>(series.size() / 2), series.end()});
}

DeviceBuffer::DeviceBuffer(size_t bytes) : bytes_(bytes) {
  const DriverCallScope call("cudaMalloc");
  void* memory = nullptr;
  check_cuda(cudaMalloc(&memory, bytes), "cudaMalloc");
  memory_.reset(memory);
}

Stream::Stream() {
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreate");
  stream_.reset(stream);
}

Event::Event() {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreate(&event), "cudaEventCreate");
  event_.reset(event);
}

void Event::record(cudaStream_t stream) const { check_cuda(cudaEventRecord(get(), stream), "cudaEventRecord"); }

double Event::seconds_since(const Event& start) const {
  float milliseconds = 0;
  check_cuda(cudaEventElapsedTime(&milliseconds, start.get(), get()), "cudaEventElapsedTime");
  return milliseconds / 1000.0;
}

}  // namespace muster
