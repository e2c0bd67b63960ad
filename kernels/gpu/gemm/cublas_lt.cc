#include "kernels/gpu/gemm/cublas_lt.h"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "common/shared_library.h"
#include "kernels/gpu/support/device.h"
#include "kernels/gpu/support/required_library.h"
#include "kernels/runtime/job_libraries.h"
#include "kernels/runtime/worker.h"

namespace muster {
namespace {

// With these, the library would compute in another precision than the one asked for, and a healthy GPU would look
// slow or wrong. They go before any thread starts.
const bool kPrecisionOverridesCleared = [] {
  for (const char* name :
       {"NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION", "CUBLAS_EMULATE_DOUBLE_PRECISION"}) {
    ::unsetenv(name);
  }
  return true;
}();

// The calls used here are the same in every major version, and a driver that runs this worker runs the older ones.
SharedLibrary open_cublas_lt() {
  if (auto library = open_job_library("libcublasLt")) return *library;
  const auto folders = cuda_library_folders();
  std::string first_error;
  for (int major = CUDART_VERSION / 1000; major >= 11; --major) {
    for (const auto& folder : folders) {
      const auto path = folder / fmt::format("libcublasLt.so.{}", major);
      if (auto library = SharedLibrary::open({path.string()}, first_error.empty() ? &first_error : nullptr)) {
        return *library;
      }
    }
  }
  throw TaskError::unavailable("cuBLASLt is neither on the library path nor in a CUDA toolkit: " + first_error);
}

template <typename Function>
void bind_symbol(const SharedLibrary& library, const char* symbol, Function*& function) {
  function = library.find<Function>(symbol);
  if (function == nullptr) throw TaskError::unavailable(fmt::format("{} has no {}", library.path(), symbol));
}

CublasLt load_cublas_lt() {
  const SharedLibrary library = open_cublas_lt();
  CublasLt lt{};
  decltype(&cublasLtGetVersion) get_version = nullptr;
  bind_symbol(library, "cublasLtGetVersion", get_version);
  bind_symbol(library, "cublasLtCreate", lt.create);
  bind_symbol(library, "cublasLtMatmul", lt.matmul);
  bind_symbol(library, "cublasLtMatmulDescCreate", lt.create_operation);
  bind_symbol(library, "cublasLtMatmulDescSetAttribute", lt.set_operation);
  bind_symbol(library, "cublasLtMatmulDescDestroy", lt.destroy_operation);
  bind_symbol(library, "cublasLtMatrixLayoutCreate", lt.create_layout);
  bind_symbol(library, "cublasLtMatrixLayoutDestroy", lt.destroy_layout);
  bind_symbol(library, "cublasLtMatmulPreferenceCreate", lt.create_preference);
  bind_symbol(library, "cublasLtMatmulPreferenceSetAttribute", lt.set_preference);
  bind_symbol(library, "cublasLtMatmulPreferenceDestroy", lt.destroy_preference);
  bind_symbol(library, "cublasLtMatmulAlgoGetHeuristic", lt.find_algorithms);
  bind_symbol(library, "cublasLtMatmulAlgoConfigGetAttribute", lt.get_algorithm_setting);
  lt.version = get_version();
  return lt;
}

}  // namespace

const CublasLt& cublas_lt() {
  static const CublasLt lt = load_cublas_lt();
  return lt;
}

cublasLtHandle_t cublas_handle() {
  static auto* const handle = [] {
    const DriverCallScope call("cublasLtCreate", DriverCallScope::kUsualLimit, DriverCallScope::Work::kLoadsLibraries);
    cublasLtHandle_t created = nullptr;
    check_cublas_lt(cublas_lt().create(&created), "cublasLtCreate");
    return created;
  }();
  return handle;
}

void check_cublas_lt(cublasStatus_t status, std::string_view call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  check_cuda(cudaDeviceSynchronize(), call);
  if (status == CUBLAS_STATUS_ALLOC_FAILED) check_cuda(cudaErrorMemoryAllocation, call);
  throw TaskError::call_failed(call, status, "see cublasStatus_t in cuBLAS's manual");
}

}  // namespace muster
