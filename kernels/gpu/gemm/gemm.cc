// Times and verifies matrix products in each precision that the GPU has.
#include <fmt/core.h>

#include <chrono>
#include <future>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include "kernels/gpu/gemm/cublas_lt.h"
#include "kernels/gpu/gemm/multiplier.h"
#include "kernels/gpu/gemm/precisions.h"
#include "kernels/gpu/gemm/product_test.h"
#include "kernels/gpu/support/device.h"
#include "kernels/runtime/worker.h"
#include "muster/v1/gpu_load.pb.h"

namespace muster {
namespace {

// Without it, one burst would run into the power that the last has drawn, and read up to 7% lower.
constexpr std::chrono::milliseconds kRest{50};

// A cuBLASLt from before the GPU's time has its kernels compiled as it loads them. That takes minutes, and would be
// taken for a hang.
void require_cublas_for(const cudaDeviceProp& device, size_t version) {
  const bool blackwell = device.major >= 10;
  if (device.major < 9 || version >= (blackwell ? 120800 : 111100)) return;
  throw TaskError::unavailable(
      fmt::format("cuBLASLt {}.{} is too old for this GPU, which needs that of CUDA {} or later", version / 10000,
                  version / 100 % 100, blackwell ? "12.8" : "11.8"));
}

struct PlannedProduct {
  const GemmPrecision* precision;
  unsigned size;
  std::optional<Multiplier> multiplier;
};

// cuBLASLt takes up to 0.2 s to load the kernels of a precision, so all are planned side by side.
std::vector<PlannedProduct> plan_products(const v1::GemmTask& task, const cudaDeviceProp& device,
                                          v1::GemmResult& result) {
  cublas_handle();  // here, since only this thread may name a driver call
  const DriverCallScope call("cublasLtMatmulAlgoGetHeuristic", std::chrono::seconds(15),
                             DriverCallScope::Work::kLoadsLibraries);
  std::vector<std::future<PlannedProduct>> planning;
  for (const int number : std::set(task.precisions().begin(), task.precisions().end())) {
    const auto id = static_cast<v1::Precision>(number);
    if (!gpu_has_precision(device, id)) continue;
    const GemmPrecision* precision = find_gemm_precision(id);
    if (precision == nullptr) {
      result.add_left_out(id);
      continue;
    }
    planning.push_back(std::async(std::launch::async, [precision, size = product_size(device, *precision)] {
      check_cuda(cudaSetDevice(0), "cudaSetDevice");
      return PlannedProduct{precision, size, Multiplier::plan(*precision, size)};
    }));
  }
  std::vector<PlannedProduct> products;
  products.reserve(planning.size());
  for (auto& each : planning) products.push_back(each.get());
  return products;
}

void test_precision(const v1::GemmTask& task, const GemmPrecision& precision, unsigned size, Multiplier multiplier,
                    v1::GemmResult& result) {
  ProductTest test(precision, size, std::move(multiplier));
  v1::Product product;
  product.set_precision(precision.id);
  product.set_size(size);

  auto wrong = test.check_integers(task.seed());
  if (!wrong) wrong = test.check_random(task.seed(), product);
  if (!wrong) wrong = test.time_repeats(task.seconds(), product);
  if (wrong) {
    *result.add_wrong() = std::move(*wrong);
  } else {
    *result.add_products() = std::move(product);
  }
}

v1::GemmResult measure_gemm(const v1::GemmTask& task, TaskContext& /*context*/) {
  // The library is half a gigabyte, and loads while the driver starts.
  auto loading = std::async(std::launch::async, [] { return cublas_lt().version; });
  const auto& device = open_device();
  v1::GemmResult result;
  result.set_sm_count(device.multiProcessorCount);
  result.set_cublas_version(loading.get());
  require_cublas_for(device, result.cublas_version());

  const DriverCallScope call("a CUDA call of the product test");
  for (auto& [precision, size, multiplier] : plan_products(task, device, result)) {
    if (!multiplier) {
      result.add_left_out(precision->id);
      continue;
    }
    if (!result.products().empty()) std::this_thread::sleep_for(kRest);
    test_precision(task, *precision, size, std::move(*multiplier), result);
  }
  return result;
}

const TaskHandler kGemmHandler(measure_gemm);

}  // namespace
}  // namespace muster
