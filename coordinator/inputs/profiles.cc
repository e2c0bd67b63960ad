#include "coordinator/inputs/profiles.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "common/errors.h"
#include "common/text.h"
#include "coordinator/checks/software/tables.h"
#include "coordinator/checks/versions/package_version.h"
#include "coordinator/checks/versions/requirement.h"
#include "coordinator/inputs/yaml.h"
#include "coordinator/inputs/yaml_file.h"

namespace muster {
namespace {

// What the scan looks for. Anything else would always count as missing.
constexpr std::string_view kScannedTools =
    "gcc g++ cc c++ clang nvcc cmake ninja make patch patchelf autoconf automake libtool flex bison m4 swig git mpirun";
constexpr std::string_view kScannedHeaders = "cudnn nccl gmp numa openssl";
constexpr std::string_view kScannedFeatures = "sse4_2 avx avx2 fma avx512f amx_bf16 asimd sve";
constexpr std::string_view kScannedLimits = "memlock nofile nproc stack as";

std::string one_of_scanned(const std::string& name, std::string_view kind, std::string_view scanned) {
  const auto known = split(scanned);
  if (std::ranges::find(known, lower(name)) != known.end()) return lower(name);
  throw InputError(fmt::format("there is no {} {}{}; Muster looks for {}", kind, in_quotes(name),
                               suggestion(name, known), join(known, ", ")));
}

void check_bounds(const v1::VersionNeed& need) {
  for (const auto& bound : {need.at_least(), need.at_most(), need.tested_from(), need.tested_to()}) {
    if (bound.empty() || (Release(bound).known() && bound.find_first_not_of("0123456789.") == std::string::npos))
      continue;
    throw InputError(fmt::format("{} is not a version such as 11.6", in_quotes(bound)));
  }
  if (Release(need.at_least()).is_over(need.at_most())) throw InputError("at_least is above at_most");
}

void check_needs(v1::Profile& profile) {
  for (const auto* need : {&profile.python(), &profile.driver(), &profile.cuda()}) check_bounds(*need);
  for (auto& need : *profile.mutable_tools()) need.set_name(one_of_scanned(need.name(), "tool", kScannedTools));
  for (auto& need : *profile.mutable_headers()) need.set_name(one_of_scanned(need.name(), "header", kScannedHeaders));
  for (auto& need : *profile.mutable_limits()) need.set_name(one_of_scanned(need.name(), "limit", kScannedLimits));
  for (auto& feature : *profile.mutable_cpu_features())
    feature = one_of_scanned(feature, "CPU feature", kScannedFeatures);
  std::ranges::for_each(profile.tools(), check_bounds);
  std::ranges::for_each(profile.headers(), check_bounds);
  for (const auto& line : profile.packages()) {
    const auto requirement = parse_requirement(line);
    if (requirement && satisfies("1", requirement->specifiers).has_value()) continue;
    throw InputError(fmt::format("{} is not a requirement such as \"numpy>=1.21,<2\"", in_quotes(line)));
  }
}

// A file's profile comes before the policy's, and that before a built-in one.
const v1::Profile& profile_named(const v1::Job& job, const std::string& name) {
  std::vector<std::string> known;
  for (const auto* table : {&job.site_profiles(), &built_in_profiles()}) {
    for (const auto& profile : *table) {
      if (profile.name() == name) return profile;
      known.push_back(profile.name());
    }
  }
  throw InputError(fmt::format("there is no profile {}{}; there are {}, and a YAML file's path adds one",
                               in_quotes(name), suggestion(name, known), join(known, ", ")));
}

bool has_profile(const google::protobuf::RepeatedPtrField<v1::Profile>& table, const std::string& name) {
  return std::ranges::any_of(table, [&](const v1::Profile& profile) { return profile.name() == name; });
}

// A file's name alone must not hide another profile.
std::string name_from_path(const std::filesystem::path& path, const v1::Job& job) {
  const std::string stem = lower(printable(path.stem().string()));
  const bool taken = has_profile(job.site_profiles(), stem) || has_profile(built_in_profiles(), stem);
  return taken ? printable(path.string()) : stem;
}

v1::Profile read_profile(const std::filesystem::path& path, const v1::Job& job) {
  v1::Profile profile;
  parse_yaml(read_yaml_file(path), path.string(), profile);
  try {
    if (profile.ByteSizeLong() == 0) throw InputError("the file is empty");
    if (profile.name().empty()) profile.set_name(name_from_path(path, job));
    check_profile(profile);
    if (has_profile(job.site_profiles(), profile.name()))
      throw InputError(fmt::format("another file has the profile {} too", profile.name()));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", printable(path.string()), error.what()));
  }
  return profile;
}

}  // namespace

void choose_profiles(const std::vector<std::string>& words, v1::Inputs& inputs) {
  if (words.empty()) return;
  auto& job = *inputs.mutable_job();
  for (const auto& word : words) {
    if (word.find('/') != std::string::npos || lower(word).ends_with(".yaml") || lower(word).ends_with(".yml")) {
      const v1::Profile profile = read_profile(word, job);
      *job.add_site_profiles() = profile;
      job.add_profiles(profile.name());
      continue;
    }
    const auto names = split(lower(word), ", ");
    if (names.empty()) throw InputError("--profile is empty");
    job.mutable_profiles()->Add(names.begin(), names.end());
  }
  job.mutable_site_profiles()->MergeFrom(inputs.policy().profiles());
  profiles_of(job);
}

std::vector<const v1::Profile*> profiles_of(const v1::Job& job) {
  std::vector<const v1::Profile*> profiles;
  std::vector<std::string> names(job.profiles().begin(), job.profiles().end());
  for (size_t next = 0; next < names.size(); ++next) {
    const auto& profile = profile_named(job, names[next]);
    if (std::ranges::find(profiles, &profile) != profiles.end()) continue;
    profiles.push_back(&profile);
    names.insert(names.end(), profile.includes().begin(), profile.includes().end());
  }
  return profiles;
}

void check_profile(v1::Profile& profile) {
  if (profile.name().empty()) throw InputError("a profile needs a name");
  profile.set_name(lower(profile.name()));
  for (auto& name : *profile.mutable_includes()) name = lower(name);
  try {
    if (std::ranges::count(profile.includes(), profile.name()) > 0 && has_profile(built_in_profiles(), profile.name()))
      throw InputError("it includes its own name, and would hide that profile; give it another");
    check_needs(profile);
  } catch (const InputError& error) {
    throw InputError(fmt::format("the profile {}: {}", profile.name(), error.what()));
  }
}

}  // namespace muster
