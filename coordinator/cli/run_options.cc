#include "coordinator/cli/run_options.h"

#include <fmt/core.h>

#include <array>
#include <ctime>
#include <random>

#include "common/errors.h"
#include "common/install.h"
#include "common/text.h"
#include "coordinator/cli/job_options.h"
#include "coordinator/cli/ssh_options.h"
#include "coordinator/inputs/host_file.h"
#include "coordinator/inputs/policy.h"
#include "coordinator/inputs/profiles.h"
#include "coordinator/inputs/topology.h"

namespace muster {
namespace {

void stamp(v1::Inputs& inputs) {
  std::random_device random;
  inputs.set_run_id(fmt::format("{:08x}{:08x}", random(), random()));
  inputs.set_seed(random());
  inputs.set_muster_version(std::string(muster_version()));
  const std::time_t now = std::time(nullptr);
  std::tm utc{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%TZ", ::gmtime_r(&now, &utc));
  inputs.set_started(text.data());
}

void read_level(const Settings& settings, v1::Inputs& inputs) {
  constexpr double kQuickTimeout = 50;
  constexpr double kLongTimeout = 900;
  constexpr double kUsualSoak = 3600;
  const auto duration = settings.seconds("duration");
  const std::string level =
      duration && !settings.has("level") ? "soak" : settings.choice("level", {"quick", "standard", "soak"});
  inputs.set_level(level == "quick" ? v1::QUICK : level == "standard" ? v1::STANDARD : v1::SOAK);
  if (inputs.level() == v1::SOAK) {
    inputs.set_soak_s(duration.value_or(kUsualSoak));
  } else if (duration && !settings.outranks("level", "duration")) {
    settings.refuse("duration", "it goes with --level soak; --timeout limits the other levels");
  }
  inputs.set_timeout_s(settings.seconds("timeout").value_or(
      inputs.level() == v1::QUICK && !inputs.deep() ? kQuickTimeout : inputs.soak_s() + kLongTimeout));
  if (inputs.timeout_s() <= inputs.soak_s())
    settings.refuse("timeout", fmt::format("it must be longer than the soak's {:g} s", inputs.soak_s()));
}

void read_devices(const Settings& settings, v1::Inputs& inputs) {
  for (const auto& word : settings.list("devices")) {
    const std::string kind = lower(word.substr(0, 4));
    const bool is_uuid = (kind == "gpu-" || kind == "mig-") && word.size() > 4 && printable(word) == word;
    const auto index = parse_number<uint16_t>(word);
    if (!is_uuid && !index)
      settings.refuse("devices", fmt::format("{} is neither an index nor a UUID such as GPU-5f3a", in_quotes(word)));
    inputs.add_devices(index ? std::to_string(*index) : (kind == "gpu-" ? "GPU-" : "MIG-") + lower(word.substr(4)));
  }
}

}  // namespace

Flags host_flags() {
  return {{"hosts", "LIST", "The nodes: gpu[01-16],10.0.0.7:7400,[fd00::7]:7341"},
          {"hostfile", "FILE", "One host a line, or an Open MPI, MPICH, DeepSpeed or PBS host file"}};
}

Flags trust_flags() {
  return {{"tls-dir", "DIR", "This side's folder from `muster certs`"},
          {"insecure", "", "Use no TLS, even off this machine"}};
}

Flags fleet_flags() {
  return host_flags() + Flags{{"local", "N", "Start N agents on this machine, sharing its GPUs"}} + trust_flags() +
         ssh_flags() +
         Flags{{"timeout", "DURATION", "For the whole run: 45, 45s, 2m (default 50s at level quick)"},
               {"busy", "error|wait|skip", "What to do with a node that another run or a job holds (default error)"}};
}

Flags job_flags() {
  return Flags{{"devices", "LIST", "The GPUs to test, by index or UUID (default: the job's, else all)"},
               {"rails", "LIST", "The interfaces or RDMA ports that the job uses"}} +
         software_flags();
}

Flags judging_flags() {
  return {{"policy", "FILE", "The site's thresholds, expectations and waivers, in YAML"},
          {"fail-on", "fail|warn", "With warn, a WARN makes the verdict NOT_READY"}};
}

std::vector<Host> hosts_of(const Settings& settings) {
  const std::string chosen = settings.one_of({"hosts", "hostfile", "local"});
  if (chosen == "hostfile") return read_host_file(settings.text("hostfile").value_or(""));
  if (chosen != "hosts") return {};
  std::vector<Host> hosts;
  try {
    hosts = expand_host_list(join(settings.all("hosts"), ","));
  } catch (const InputError& error) {
    settings.refuse("hosts", error.what());
  }
  if (hosts.empty()) settings.refuse("hosts", "it names no hosts");
  return hosts;
}

Host address_setting(const Settings& settings, const std::string& flag, uint16_t usual_port) {
  const std::string text(trim(settings.text(flag).value_or("127.0.0.1")));
  try {
    const bool port_alone = text.starts_with(':') && !text.starts_with("::");
    if (parse_number<unsigned>(text)) throw InputError(fmt::format("give an address too, as in 127.0.0.1:{}", text));
    Host host = parse_host(port_alone ? "[::]" + text : text);
    if (host.name == text || text.ends_with(']')) host.port = usual_port;
    return host;
  } catch (const InputError& error) {
    settings.refuse(flag, error.what());
  }
}

std::optional<TlsFiles> trust_of(const Settings& settings, TlsRole role, const Host* exposed, TlsVetting vetting) {
  const bool insecure = settings.is_on("insecure") && settings.one_of({"tls-dir", "insecure"}) == "insecure";
  if (const auto folder = settings.text("tls-dir"); folder && !insecure) return read_tls_folder(*folder, role, vetting);
  if (exposed != nullptr && !insecure) {
    throw InputError(
        fmt::format("{} is not a loopback address: pass --tls-dir with a folder from `muster certs`, or --insecure on "
                    "a network that you trust",
                    exposed->name));
  }
  return std::nullopt;
}

std::optional<uint32_t> expected_gpus_of(const Settings& settings) {
  constexpr uint32_t kMostGpus = 1024;
  return settings.count("expect-gpus", 0, kMostGpus);
}

void apply_judging_flags(const Settings& settings, v1::Inputs& inputs) {
  if (const auto path = settings.text("policy")) *inputs.mutable_policy() = read_policy(*path);
  if (settings.has("fail-on")) inputs.set_fail_on_warn(settings.choice("fail-on", {"fail", "warn"}) == "warn");
}

v1::Inputs inputs_of(const Settings& settings) {
  v1::Inputs inputs;
  stamp(inputs);
  inputs.set_deep(settings.is_on("deep"));
  read_level(settings, inputs);
  const std::string nodes_from = settings.one_of({"hosts", "hostfile", "local", "peers"});
  inputs.set_local(nodes_from != "hosts" && nodes_from != "hostfile");
  inputs.set_skip_busy(settings.choice("busy", {"error", "wait", "skip"}) == "skip");
  read_devices(settings, inputs);
  read_job(settings, inputs);
  read_rails(settings, *inputs.mutable_rails());
  if (const auto gpus = expected_gpus_of(settings)) inputs.set_expect_gpus(*gpus);
  if (const auto path = settings.text("topology")) read_topology(*path, inputs);
  apply_judging_flags(settings, inputs);
  choose_profiles(settings.all("profile"), inputs);
  return inputs;
}

v1::Inputs remote_inputs_of(Settings settings) {
  for (const char* flag : {"hostfile", "local", "peers"}) settings.erase(flag);
  settings.set("hosts", {}, Settings::Source::kFlag, "--hosts");
  return inputs_of(settings);
}

void read_rails(const Settings& settings, google::protobuf::RepeatedPtrField<std::string>& rails) {
  for (const auto& rail : settings.list("rails")) rails.Add(printable(rail));
}

}  // namespace muster
