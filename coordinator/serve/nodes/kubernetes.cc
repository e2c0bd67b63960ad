#include "coordinator/serve/nodes/kubernetes.h"

#include <fmt/core.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <cstdlib>

#include "common/errors.h"
#include "common/files.h"
#include "common/text.h"
#include "coordinator/serve/http/https_get.h"
#include "muster/v1/kubernetes.pb.h"

namespace muster {
namespace {

bool wants_gpu(const v1::PodList::Container& container) {
  return std::ranges::any_of(container.resources().limits(), [](const auto& limit) {
    return limit.first.starts_with("nvidia.com/") && limit.second != "0";
  });
}

// What a claim is for would take further rights to learn, so any claim counts.
bool holds_gpus(const v1::PodList::Spec& spec) {
  return std::ranges::any_of(spec.containers(), wants_gpu) || std::ranges::any_of(spec.init_containers(), wants_gpu) ||
         !spec.resource_claims().empty();
}

v1::PodList get_pods(const HttpsRequest& request, const std::atomic<bool>& cancel) {
  constexpr int kOk = 200;
  const HttpReply reply = https_get(request, cancel);
  if (reply.status != kOk) {
    throw InputError(fmt::format("Kubernetes answered {} when asked to list the pods of all namespaces", reply.status));
  }
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  v1::PodList pods;
  if (!google::protobuf::util::JsonStringToMessage(*reply.body, &pods, options).ok() || pods.kind() != "PodList")
    throw InputError("Kubernetes's answer is not a list of pods");
  return pods;
}

Occupancy ask_kubernetes(HttpsRequest request, const std::filesystem::path& account, const std::atomic<bool>& cancel) {
  request.token = trim(read_text_file(account / "token", 1));  // the kubelet replaces it
  Occupancy occupancy;
  for (;;) {
    const v1::PodList pods = get_pods(request, cancel);
    for (const auto& pod : pods.items()) {
      if (!holds_gpus(pod.spec())) continue;
      const std::string node(pod.spec().node_name().empty() ? pod.status().nominated_node_name()
                                                            : pod.spec().node_name());
      occupancy.nodes[node] = "a pod has its GPUs";
    }
    if (pods.metadata().continue_().empty()) return occupancy;
    request.query["continue"] = pods.metadata().continue_();
  }
}

}  // namespace

Scheduler kubernetes_scheduler(const Settings& settings) {
  const char* host = std::getenv("KUBERNETES_SERVICE_HOST");
  const char* port_text = std::getenv("KUBERNETES_SERVICE_PORT");
  const auto port = parse_number<uint16_t>(port_text == nullptr ? "" : port_text);
  if (host == nullptr || !port)
    settings.refuse("scheduler", "kubernetes needs KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT, as in a pod");
  const std::filesystem::path account =
      settings.text("service-account").value_or("/var/run/secrets/kubernetes.io/serviceaccount");
  for (const char* file : {"token", "ca.crt"}) read_text_file(account / file, 1);
  const HttpsRequest request{
      .host = host,
      .port = *port,
      .authority_file = account / "ca.crt",
      .path = "/api/v1/pods",
      .query = {{"fieldSelector", "status.phase!=Succeeded,status.phase!=Failed"}, {"limit", "500"}}};
  return [request, account](const std::atomic<bool>& cancel) { return ask_kubernetes(request, account, cancel); };
}

}  // namespace muster
