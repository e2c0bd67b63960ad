// env.hardware: the framework's build suits this driver, these GPUs and this processor.
#include <fmt/core.h>

#include <algorithm>

#include "common/text.h"
#include "coordinator/checks/gpu/gpu_count.h"
#include "coordinator/checks/software/driver.h"
#include "coordinator/checks/software/job_gpus.h"
#include "coordinator/checks/software/tables.h"
#include "coordinator/checks/software/wheel_choice.h"

namespace muster {
namespace {

std::string other_build_step(const Setup& setup, const v1::Framework& framework) {
  std::string build = fmt::format("build {} for this machine", title_of(framework.name()));
  if (framework.name() != "paddle") return build;
  if (const auto* wheel = fitting_wheel(setup)) return "install a wheel that fits: " + install_command(setup, *wheel);
  const std::string step = other_python_step(setup);
  return step.empty() ? build : fmt::format("{}; or {}", build, step);
}

void judge_driver_age(const Setup& setup, const v1::Framework& framework, NodeResult& result) {
  const std::string driver = effective_driver(setup);
  const std::string lowest = lowest_driver_for(Release(framework.cuda()));
  const auto* row = cuda_release(Release(framework.cuda()));
  if (lowest.empty()) return result.note(fmt::format("CUDA {} is not in the tables", in_quotes(framework.cuda())));
  if (driver.empty()) return result.note("the driver's version is not known");
  if (Release(driver).is_under(lowest)) {
    result.find(
        {.id = "env.driver_too_old",
         .summary = fmt::format("the driver is too old for the CUDA that {} was built with", title_of(framework)),
         .evidence = fmt::format("CUDA {} needs driver {} or later, and this is {}", framework.cuda(), lowest, driver),
         .fix = fmt::format("upgrade the driver to {} or later, or {}", row != nullptr ? row->paired_driver() : lowest,
                            other_build_step(setup, framework))},
        setup.for_python());
  } else if (row != nullptr && Release(driver).is_under(row->paired_driver())) {
    result.note(fmt::format("driver {} runs CUDA {} without its newest calls, and cannot compile its PTX", driver,
                            framework.cuda()));
  }
}

std::string capabilities_text(const google::protobuf::RepeatedField<uint32_t>& capabilities) {
  std::vector<std::string> texts;
  for (const unsigned capability : capabilities) texts.push_back(capability_text(capability));
  return join(texts, ", ");
}

// Machine code runs on the later GPUs of its own major generation, and PTX on all later ones.
bool has_code_for(const v1::Framework& framework, unsigned capability) {
  // From 3.1, Paddle refuses a GPU unless the build lists it or the first of its generation.
  const bool strict = framework.name() == "paddle" && Release(framework.version()).is_within("3.1", "");
  const auto runs = [&](unsigned built) {
    return built / 10 == capability / 10 && (strict ? built == capability || built % 10 == 0 : built <= capability);
  };
  const auto compiles = [&](unsigned built) { return !strict && built <= capability; };
  return std::ranges::any_of(framework.gpu_architectures(), runs) ||
         std::ranges::any_of(framework.ptx_architectures(), compiles);
}

// Where the build does not list its architectures, its CUDA bounds them.
std::optional<Finding> outside_cuda_release(const v1::Framework& framework, unsigned capability, Finding finding) {
  constexpr unsigned kLastOfPaddlesCuda11 = 86;
  const auto* row = cuda_release(Release(framework.cuda()));
  if (row == nullptr) return std::nullopt;
  const bool paddle = framework.name() == "paddle";
  const bool released_for_11 = paddle && Release(framework.version())[0] > 0 && Release(framework.cuda())[0] == 11;
  const unsigned highest = std::min(row->highest_capability(), released_for_11 ? kLastOfPaddlesCuda11 : ~0U);
  if (capability >= row->lowest_capability() && capability / 10 <= highest / 10) return std::nullopt;
  // MindSpore's builds may carry PTX.
  if (!paddle && capability > highest) finding.severity = v1::WARN;
  finding.evidence += fmt::format("a build for CUDA {} covers at most {} to {}", framework.cuda(),
                                  capability_text(row->lowest_capability()), capability_text(highest));
  return finding;
}

std::optional<Finding> architecture_fault(const Setup& setup, const v1::Framework& framework, const GpuKind& gpu) {
  Finding finding{
      .id = "env.gpu_architecture",
      .summary = fmt::format("{} has no code for this GPU's architecture", title_of(framework)),
      .evidence = fmt::format("the {} has compute capability {}, and ", gpu.model, capability_text(gpu.capability)),
      .fix = other_build_step(setup, framework)};
  if (framework.gpu_architectures().empty() && framework.ptx_architectures().empty())
    return outside_cuda_release(framework, gpu.capability, finding);
  if (has_code_for(framework, gpu.capability)) return std::nullopt;
  finding.evidence +=
      "the build is for " + capabilities_text(framework.gpu_architectures().empty() ? framework.ptx_architectures()
                                                                                    : framework.gpu_architectures());
  return finding;
}

std::optional<Finding> processor_fault(const Setup& setup, const v1::Framework& framework) {
  if (framework.name() != "paddle" || !lacks_avx(setup)) return std::nullopt;
  if (framework.has_needs_avx() && !framework.needs_avx()) return std::nullopt;
  // A build from source, and a wheel up to 2.4 for Python 3.8, may be one without AVX. Its files do not tell.
  const bool may_do_without =
      !framework.has_needs_avx() && (Release(framework.version())[0] == 0 || setup.software.python().abi() == "cp38");
  return Finding{.id = "env.no_avx",
                 .severity = may_do_without ? v1::WARN : v1::FAIL,
                 .summary = fmt::format("{} needs AVX, and ends with an illegal instruction", title_of(framework)),
                 .evidence = fmt::format("the flags of the {} lack avx", setup.facts.cpu().model()),
                 .fix = "give the virtual machine the host's CPU type, or build Paddle with -DWITH_AVX=OFF"};
}

Finding cpu_build_on_gpus(const Setup& setup, const v1::Framework& framework) {
  const bool expected = expected_gpus(setup.run, setup.node).value_or(0) > 0;
  return {.id = "env.cpu_build",
          .severity = expected ? v1::FAIL : v1::WARN,
          .summary = fmt::format("{} is the build for the CPU, and will not use the GPUs", title_of(framework)),
          .evidence = fmt::format("the job has {}, and {} has no CUDA code", count_of(job_gpu_count(setup), "GPU"),
                                  framework.folder()),
          .fix = other_build_step(setup, framework)};
}

void judge_hardware_fit(const Setup& setup, NodeResult& result) {
  if (setup.frameworks.empty()) return result.skip("no Paddle or MindSpore");
  if (is_image(setup)) return result.skip("the tree has no /proc or /sys");
  result.examined();
  for (const auto* framework : setup.frameworks) {
    result.find(processor_fault(setup, *framework), setup.for_python());
    if (job_gpu_count(setup) == 0 || framework->core().empty()) continue;
    if (!framework->gpu_build()) {
      result.find(cpu_build_on_gpus(setup, *framework), setup.for_python());
      continue;
    }
    judge_driver_age(setup, *framework, result);
    for (const auto& gpu : job_gpu_kinds(setup)) {
      if (gpu.capability == 0) {
        result.note(fmt::format("the architecture of the {} is not known", gpu.model));
      } else {
        result.find(architecture_fault(setup, *framework, gpu), setup.for_python());
      }
    }
  }
}

const CheckRegistration kHardwareFitCheck(
    {.id = "env.hardware",
     .purpose = "the framework's build suits the driver, the GPUs and the processor",
     .reads_software = true,
     .assess = [](const RunView& run, Assessment& out) { assess_setups(run, out, judge_hardware_fit); }});

}  // namespace
}  // namespace muster
