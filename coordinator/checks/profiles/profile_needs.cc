// env.profile: the tools, headers, packages and versions that the chosen profiles list.
#include <fmt/core.h>

#include <algorithm>

#include "common/text.h"
#include "coordinator/checks/profiles/source_build.h"
#include "coordinator/checks/software/driver.h"
#include "coordinator/checks/software/job_gpus.h"
#include "coordinator/checks/software/load_faults.h"
#include "coordinator/checks/software/packages.h"
#include "coordinator/checks/versions/package_version.h"
#include "coordinator/checks/versions/release.h"

namespace muster {
namespace {

std::string range_text(const std::string& from, const std::string& to) {
  if (from.empty()) return to.empty() ? "" : to + " or older";
  return to.empty() ? from + " or later" : fmt::format("{} to {}", from, to);
}

class ProfileJudge {
 public:
  ProfileJudge(const Setup& setup, const v1::Profile& profile, v1::Status at_most, NodeResult& result)
      : setup_(setup), profile_(profile), at_most_(at_most), result_(result) {}

  void judge_machine() {
    if (profile_.has_driver() && job_gpu_count(setup_) > 0)
      judge_version(profile_.driver(), "the NVIDIA driver", "the loaded one", loaded_driver(setup_));
    for (const auto& feature : profile_.cpu_features()) {
      if (setup_.facts.cpu().threads() == 0 || has_item(setup_.facts.cpu().features(), feature)) continue;
      find_missing({}, "a processor with " + feature, "the flags lack it", "run on a node that has it");
    }
  }

  void judge_environment() {
    const auto& python = setup_.software.python();
    if (profile_.has_python() && setup_.has_python())
      judge_version(profile_.python(), "Python", python.path(), python.version());
    if (profile_.has_cuda() && wants_cuda()) judge_cuda();
    for (const auto& need : profile_.tools()) judge_tool(need);
    for (const auto& need : profile_.headers()) {
      if (wants_cuda() || (need.name() != "cudnn" && need.name() != "nccl")) judge_header(need);
    }
    if (setup_.has_python() && !python.version().empty()) judge_packages();
    if (builds()) judge_source_build(setup_, profile_, result_);
  }

 private:
  bool builds() const { return profile_.builds() != v1::Profile::FRAMEWORK_UNSPECIFIED; }
  bool wants_cuda() const { return !builds() || builds_for_gpu(setup_); }

  static std::string apt_step(const v1::VersionNeed& need) {
    return "apt install " + shell_word(need.package().empty() ? need.name() : need.package()) + ", or its like";
  }

  void find_missing(const v1::VersionNeed& need, const std::string& what, const std::string& evidence,
                    const std::string& fix) {
    result_.find({.id = "env.need_missing",
                  .severity = need.optional() ? v1::WARN : v1::FAIL,
                  .summary = fmt::format("the profile {} needs {}", profile_.name(), what),
                  .evidence = evidence,
                  .fix = fix},
                 at_most_);
  }

  void judge_version(const v1::VersionNeed& need, const std::string& what, const std::string& place,
                     const std::string& version, const std::string& other_fix = "") {
    const Release have(version);
    if (!have.known()) return result_.note(fmt::format("the version of {} is not known", what));
    const bool allowed = have.is_within(need.at_least(), need.at_most());
    if (allowed && have.is_within(need.tested_from(), need.tested_to())) return;
    const std::string range =
        allowed ? range_text(need.tested_from(), need.tested_to()) : range_text(need.at_least(), need.at_most());
    result_.find({.id = "env.need_version",
                  .severity = allowed ? v1::WARN : v1::FAIL,
                  .summary = fmt::format("the profile {} {} {} {}", profile_.name(),
                                         allowed ? "is known to work with" : "needs", what, range),
                  .evidence = fmt::format("{} is {}", place, version),
                  .fix = other_fix.empty() ? fmt::format("install {} {}", what, range) : other_fix},
                 at_most_);
  }

  // Empty when no other copy would do.
  static std::string use_other_copy(const v1::VersionNeed& need, const v1::Tool& tool) {
    for (const auto& other : tool.others()) {
      const Release release(other.version());
      if (!release.is_within(need.at_least(), need.at_most()) ||
          !release.is_within(need.tested_from(), need.tested_to()))
        continue;
      return fmt::format("use {}, which is {}: {}", other.path(), other.version(),
                         file_name_of(other.path()) == tool.name()
                             ? prepend_command("PATH", {folder_of(other.path())})
                             : fmt::format("link it as {} in a folder that is first on PATH", tool.name()));
    }
    return "";
  }

  void judge_tool(const v1::VersionNeed& need) {
    if (const auto* chosen = chosen_compiler(setup_, need.name()))
      return judge_version(need, need.name(), chosen->path(), chosen->version());
    const auto* tool = tool_named(setup_, need.name());
    const std::string other = tool != nullptr ? use_other_copy(need, *tool) : "";
    if (tool != nullptr && tool->has_found())
      return judge_version(need, need.name(), tool->found().path(), tool->found().version(), other);
    find_missing(need, need.name(), "PATH has none", other.empty() ? apt_step(need) : other);
  }

  void judge_cuda() {
    const auto* toolkit = selected_toolkit(setup_);
    if (toolkit != nullptr && (toolkit->has_nvcc() || !builds()))
      return judge_version(profile_.cuda(), "CUDA", toolkit->path(), toolkit->version());
    for (const auto& other : setup_.software.toolkits()) {
      if (!other.has_nvcc()) continue;
      return find_missing(profile_.cuda(), "a CUDA toolkit", fmt::format("nothing selects {}", other.path()),
                          prepend_command("PATH", {other.path() + "/bin"}));
    }
    find_missing(profile_.cuda(), "a CUDA toolkit",
                 toolkit != nullptr ? toolkit->path() + " has no nvcc" : "none is found",
                 "install the whole toolkit, " + range_text(profile_.cuda().at_least(), profile_.cuda().at_most()));
  }

  void judge_header(v1::VersionNeed need) {
    const auto* library = load_for(setup_.software.node_loads(), need.name());
    if (library != nullptr) judge_cache(*library);
    std::string packaged;
    for (const auto& package : setup_.software.system_packages()) {
      if (package.name() == need.package()) packaged = package.version().substr(package.version().find(':') + 1);
    }
    for (const auto& header : setup_.software.headers()) {
      if (header.name() == need.name())
        return judge_version(need, need.name(), header.path(), header.version().empty() ? packaged : header.version());
    }
    if (!packaged.empty()) return judge_version(need, need.name(), need.package(), packaged);
    // With the library there, its header may lie in a folder that the build is told of.
    if (library != nullptr && library->has_file()) need.set_optional(true);
    find_missing(need, need.name() + " and its header", "no usual include folder has it", apt_step(need));
  }

  void judge_cache(const v1::Load& library) {
    for (const auto& problem : library.problems()) {
      if (problem.good_copies().empty() || !ldconfig_would_list(problem.good_copies(0))) continue;
      for (const auto& finding : explain_load_faults(setup_, {{nullptr, &problem, v1::FAIL}})) result_.find(finding);
    }
  }

  void judge_packages() {
    std::vector<std::string> evidence;
    std::string fix = setup_.pip() + " install";
    for (const auto& line : profile_.packages()) {
      const auto wanted = parse_requirement(line);
      if (!wanted || !marker_holds(wanted->marker, marker_values(setup_))) continue;
      const auto* have = setup_.package(wanted->name);
      if (have != nullptr && satisfies(have->version(), wanted->specifiers).value_or(true)) continue;
      evidence.push_back(fmt::format("{}{} ({} is installed)", wanted->name, wanted->specifiers,
                                     have != nullptr ? have->version() : "none"));
      fix += " " + shell_word(wanted->name + wanted->specifiers);
    }
    if (!evidence.empty()) find_missing({}, "Python packages", some_of(evidence), fix);
  }

  const Setup& setup_;
  const v1::Profile& profile_;
  v1::Status at_most_;
  NodeResult& result_;
};

bool lists_needs(const v1::Profile* profile) {
  return profile->has_python() || profile->has_driver() || profile->has_cuda() || !profile->tools().empty() ||
         !profile->headers().empty() || !profile->packages().empty() || !profile->cpu_features().empty() ||
         profile->builds() != v1::Profile::FRAMEWORK_UNSPECIFIED;
}

void judge_profiles(const Setup& setup, NodeResult& result) {
  if (std::ranges::none_of(setup.profiles, lists_needs)) return result.skip("no --profile lists tools or versions");
  result.examined();
  for (const auto* profile : setup.profiles) {
    ProfileJudge(setup, *profile, v1::FAIL, result).judge_machine();
    ProfileJudge(setup, *profile, setup.for_python(), result).judge_environment();
  }
}

const CheckRegistration kProfileCheck(
    {.id = "env.profile",
     .purpose = "the tools, headers, packages and versions that a build or a site's profile needs",
     .reads_software = true,
     .assess = [](const RunView& run, Assessment& out) { assess_setups(run, out, judge_profiles); }});

}  // namespace
}  // namespace muster
