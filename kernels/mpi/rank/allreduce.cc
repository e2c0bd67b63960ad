#include <fmt/core.h>
#include <mpi.h>

#include <limits>
#include <vector>

#include "common/child_process.h"
#include "common/numbers.h"
#include "common/text.h"
#include "kernels/collective/exact_sums.h"
#include "kernels/collective/timed_allreduce.h"
#include "kernels/mpi/rank/mpi_world.h"
#include "kernels/runtime/worker.h"
#include "muster/v1/mpi.pb.h"

namespace muster {
namespace {

class MpiFloatAllReduce final : public AllReduceBackend {
 public:
  explicit MpiFloatAllReduce(const MpiWorld& world) : world_(world) {}

  size_t element_bytes() const override { return sizeof(float); }

  double run_verified(size_t elements, unsigned repeats, uint64_t seed, v1::AllReduceSample& sample) override {
    const ExactSums sums(seed, world_.size());
    input_.resize(elements);
    for (size_t i = 0; i < elements; ++i) input_[i] = sums.input(i, world_.rank());
    // Each repeat has an output of its own, so that none goes unchecked.
    outputs_.assign(elements * repeats, std::numeric_limits<float>::quiet_NaN());

    check_mpi(MPI_Barrier(MPI_COMM_WORLD), "MPI_Barrier");
    const auto start = Clock::now();
    for (size_t repeat = 0; repeat < repeats; ++repeat) {
      check_mpi(MPI_Allreduce(input_.data(), &outputs_[repeat * elements], static_cast<int>(elements), MPI_FLOAT,
                              MPI_SUM, MPI_COMM_WORLD),
                "MPI_Allreduce");
    }
    const double seconds = seconds_since(start);
    // A rank that began to verify now would take the processor from one that is still being timed.
    check_mpi(MPI_Barrier(MPI_COMM_WORLD), "MPI_Barrier");
    verify(sums, elements, sample);
    return seconds / repeats;
  }

  double slowest(double seconds) override {
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD), "MPI_Allreduce");
    return seconds;
  }

 private:
  void verify(const ExactSums& sums, size_t elements, v1::AllReduceSample& sample) const {
    for (size_t i = 0; i < elements; ++i) {
      const float expected = sums.sum(i);
      for (size_t at = i; at < outputs_.size(); at += elements) {
        if (outputs_[at] == expected) continue;
        sample.set_wrong_elements(sample.wrong_elements() + 1);
        if (sample.has_first_wrong()) continue;
        auto& wrong = *sample.mutable_first_wrong();
        wrong.set_bytes(static_cast<double>(elements * sizeof(float)));
        wrong.set_index(static_cast<double>(i));
        wrong.set_expected(fmt::format("{}", expected));
        wrong.set_found(fmt::format("{}", outputs_[at]));
      }
    }
  }

  const MpiWorld& world_;
  std::vector<float> input_;
  std::vector<float> outputs_;
};

v1::AllReduceReport measure_mpi_allreduce(const v1::MpiAllReduceTask& task, TaskContext& /*context*/) {
  const MpiWorld world;
  v1::AllReduceReport report;
  report.set_rank(world.rank());
  report.set_world_size(world.size());
  report.set_library(MpiWorld::library());
  report.set_transport("TCP on " + task.interface());
  for (const auto& [name, value] : current_environment()) {
    if (!name.starts_with("OMPI_MCA_") || world.rank() != 0) continue;
    auto& setting = *report.add_settings();
    setting.set_name(printable(name));
    setting.set_value(printable(value));
  }
  MpiFloatAllReduce backend(world);
  auto& sample = *report.add_samples() = time_allreduce(backend, task.plan());
  sample.set_precision(v1::FP32);
  if (report.rank() != 0) sample.clear_smaller();
  MpiWorld::finish();
  return report;
}

const TaskHandler kMpiAllReduceHandler(measure_mpi_allreduce);

}  // namespace
}  // namespace muster
