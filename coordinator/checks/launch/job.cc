#include "coordinator/checks/launch/job.h"

#include <algorithm>
#include <filesystem>

#include "common/ip_address.h"
#include "common/text.h"
#include "coordinator/checks/gpu/selection.h"
#include "coordinator/checks/launch/rank_order.h"
#include "muster/v1/software.pb.h"

namespace muster {
namespace {

const v1::Framework* installed_paddle(const v1::Software* software) {
  if (software == nullptr) return nullptr;
  for (const auto& framework : software->frameworks()) {
    if (framework.name() == "paddle" && !framework.version().empty()) return &framework;
  }
  return nullptr;
}

// The launcher splits the variable at commas, and never asks CUDA what the pieces mean.
Words device_labels(const Launcher& launcher) {
  const auto variable = launcher.line.variable("CUDA_VISIBLE_DEVICES");
  Words labels;
  if (variable && *variable != "all") {
    labels.emplace_back();
    for (const char letter : *variable) letter == ',' ? labels.emplace_back() : labels.back() += letter;
  } else if (launcher.gpu_build) {
    while (labels.size() < launcher.visible.size()) labels.push_back(std::to_string(labels.size()));
  }
  return labels;
}

void choose_devices(const RunView& run, Launcher& launcher) {
  const LaunchLine& line = launcher.line;
  const auto variable = line.variable("CUDA_VISIBLE_DEVICES");
  launcher.visible = visible_gpus(run, *launcher.node, variable == "all" ? std::nullopt : variable);
  const auto& facts = launcher.node->fingerprint();
  launcher.gpu_build =
      launcher.paddle != nullptr ? launcher.paddle->gpu_build() : !facts.gpus().empty() || !facts.pci_gpus().empty();
  const Words& labels = launcher.labels = device_labels(launcher);
  launcher.selected.clear();
  launcher.unknown_device.reset();
  for (const auto& device : line.devices) {
    const auto label = std::ranges::find(labels, trim(device));
    if (label != labels.end()) launcher.selected.push_back(label - labels.begin());
    if (label == labels.end() && !launcher.unknown_device) launcher.unknown_device = device;
  }
  while (line.devices.empty() && launcher.selected.size() < labels.size())
    launcher.selected.push_back(launcher.selected.size());
  const auto devices =
      static_cast<int>(std::max<size_t>(line.devices.empty() ? labels.size() : line.devices.size(), 1));
  launcher.workers = std::min(line.nproc_per_node > 0 ? line.nproc_per_node : devices, kMostWorkersOfNode);
  launcher.backend = launcher.selected.empty() ? "gloo" : line.variable("PADDLE_DISTRI_BACKEND").value_or("auto");
  if (launcher.backend == "auto" && launcher.gpu_build) launcher.backend = "nccl";
}

bool in_network_of(const HeldAddress& held, const std::string& address) {
  const std::string own = address_bytes(held.address());
  const std::string other = address_bytes(address);
  if (own.size() != other.size()) return false;
  for (size_t bit = 0; bit < std::min<size_t>(held.prefix(), 8 * own.size()); ++bit) {
    if (((own[bit / 8] ^ other[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

const HeldAddress* usual_address(const LaunchJob& job, const Launcher& launcher) {
  const LaunchLine& line = launcher.line;
  const std::string named = launcher.resolve(line.master ? line.master_host : line.ips.empty() ? "" : line.ips[0]);
  const auto merit = [&](const HeldAddress& held) {
    const auto is_it = [&](const std::string& entry) { return trim(entry) == held.address(); };
    return std::tuple(std::ranges::any_of(line.ips, is_it), in_network_of(held, named),
                      held.address() == launcher.node->reached_at(), held.address() == launcher.own);
  };
  const HeldAddress* best = nullptr;
  for (const auto& held : launcher.survey->addresses()) {
    const bool usable = held.running() && is_ipv4_address(held.address()) && !is_loopback_ip(held.address()) &&
                        !job.misleads(launcher, held.address());
    if (usable && (best == nullptr || merit(held) > merit(*best))) best = &held;
  }
  return best;
}

void add_launcher(const RunView& run, const v1::Trial& trial, LaunchJob& job) {
  const v1::Node& node = run.node(trial.task().node());
  const v1::Launch* launch = launch_for(run, node);
  auto survey = result_of<v1::LaunchSurvey>(trial);
  if (launch == nullptr || !survey) return;
  const PaddleRelease release = paddle_release(run, node);
  const auto& launcher = job.launchers.emplace_back(Launcher{.node = &node,
                                                             .software = run.software(node),
                                                             .paddle = installed_paddle(run.software(node)),
                                                             .release = release,
                                                             .survey = std::make_shared<v1::LaunchSurvey>(*survey),
                                                             .stack = network_stack_of(node),
                                                             .edit = LineEdit(*launch, release)});
  job.several_stacks |= launcher.stack != job.launchers.front().stack;
  for (const auto& held : survey->addresses()) {
    if (is_loopback_ip(held.address())) continue;
    auto& stacks = job.holders[held.address()];
    if (stacks.empty() || stacks.back() != launcher.stack) stacks.push_back(launcher.stack);
  }
}

using LaunchesByNode = std::unordered_map<std::string_view, const v1::Launch*>;

// The line for all other nodes is under "".
LaunchesByNode index_launches(const RunView& run) {
  LaunchesByNode by_node;
  for (const auto& launch : run.inputs().launches()) by_node.emplace(launch.node(), &launch);
  return by_node;
}

}  // namespace

std::string Launcher::resolve(const std::string& host) const {
  if (is_ipv4_address(host)) return host;
  for (const auto& known : survey->names()) {
    if (known.name() == host) return known.address();
  }
  return "";
}

bool Launcher::holds(const std::string& address) const {
  return std::ranges::any_of(survey->addresses(), [&](const HeldAddress& held) { return held.address() == address; });
}

bool Launcher::serves_master() const {
  return line.mode == LaunchLine::Mode::kHttpMaster && (line.master_host == own || line.master_host == "127.0.0.1");
}

std::string Launcher::origin_of(const std::string& flag) const {
  return line.set_by.contains(flag) ? line.set_by.at(flag) : "--" + flag;
}

const v1::Gpu* Launcher::gpu_of(int worker) const {
  const auto index = static_cast<size_t>(worker);
  return index < selected.size() && selected[index] < visible.size() ? visible[selected[index]] : nullptr;
}

std::optional<std::string> Launcher::package(std::string_view wanted) const {
  if (paddle == nullptr || software->python().packages().empty() || !software->gaps().empty()) return std::nullopt;
  for (const auto& each : software->python().packages()) {
    if (each.name() == wanted) return each.version();
  }
  return "";
}

unsigned Launcher::python_minor() const {
  const Words parts = split(paddle != nullptr ? software->python().version() : "", ".");
  return parts.size() > 1 ? parse_number<unsigned>(parts[1]).value_or(0) : 0;
}

Words LaunchJob::names() const {
  Words all;
  for (const auto& launcher : launchers) all.push_back(launcher.name());
  return all;
}

bool LaunchJob::only_own_node() const {
  const auto wanted = line().mode == LaunchLine::Mode::kEtcd ? std::max(line().least_nnodes, 1) : line().node_count();
  return run->inputs().local() && named == 1 && wanted > 1;
}

Launchers LaunchJob::store_hosts() const {
  Launchers first;
  Launchers unplaced;
  for (const auto& launcher : launchers) {
    if (launcher.place == 0) first.push_back(&launcher);
    if (!launcher.place) unplaced.push_back(&launcher);
  }
  return first.empty() ? unplaced : first;
}

const Launcher* LaunchJob::holder_of(const std::string& address) const {
  if (!holders.contains(address)) return nullptr;
  return &*std::ranges::find(launchers, holders.at(address).front(), &Launcher::stack);
}

bool LaunchJob::misleads(const Launcher& launcher, const std::string& address) const {
  if (is_loopback_ip(address)) return several_stacks;
  const auto elsewhere = [&](const std::string& stack) { return stack != launcher.stack; };
  return holders.contains(address) && std::ranges::any_of(holders.at(address), elsewhere);
}

void LaunchJob::predict() {
  workers_ = 0;
  for (auto& launcher : launchers) {
    launcher.line = launcher.edit.line();
    const std::string& resolved = launcher.survey->own_address();
    launcher.own = !launcher.line.host.empty() ? launcher.line.host : resolved.empty() ? "127.0.0.1" : resolved;
    choose_devices(*run, launcher);
    workers_ += launcher.workers;
  }
  order_launchers(*this);
}

const v1::Launch* launch_for(const RunView& run, const v1::Node& node) {
  const auto& by_node = run.remembered(index_launches);
  const std::string_view address = node.address();
  for (const std::string_view name : {address, address.substr(0, address.rfind(':')), std::string_view(node.name())}) {
    if (const auto found = by_node.find(name); !name.empty() && found != by_node.end()) return found->second;
  }
  return by_node.contains("") ? by_node.at("") : nullptr;
}

PaddleRelease paddle_release(const RunView& run, const v1::Node& node) {
  const v1::Framework* paddle = installed_paddle(run.software(node));
  const Words parts = split(paddle != nullptr ? paddle->version() : "", ".");
  const auto part = [&](size_t index) {
    return index < parts.size() ? parse_number<unsigned>(parts[index]).value_or(0) : 0;
  };
  // A build from source calls itself 0.0.0.
  return part(0) == 0 ? kNewestPaddle : PaddleRelease{part(0), part(1)};
}

std::string path_in_job(const LaunchLine& line, const std::string& path) {
  if (path.empty() || !line.wrappers.hides_files.empty() || (!path.starts_with('/') && line.workdir.empty())) return "";
  return (std::filesystem::path(line.workdir) / path).string();
}

LaunchJob typed_job(const RunView& run) {
  LaunchJob job;
  job.run = &run;
  for (const auto& node : run.named_nodes()) {
    if (launch_for(run, node) != nullptr && node.absence().kind() != v1::Absence::DUPLICATE) ++job.named;
  }
  for (const auto* trial : run.trials(kLaunchPlanCheck)) add_launcher(run, *trial, job);
  if (job.launchers.empty()) return job;
  job.predict();
  for (auto& launcher : job.launchers) launcher.usual = usual_address(job, launcher);
  return job;
}

}  // namespace muster
