#include "kernels/mpi/host/pmix_server.h"

#include <fmt/core.h>
#include <pmix.h>
#include <pmix_server.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include "common/text.h"
#include "kernels/runtime/gather.h"

namespace muster {
namespace {

constexpr const char* kJobName = "muster";
constexpr const char* kAddressesKey = "addresses";

// PMIx's callbacks carry no pointer of ours.
TaskContext*& fence_context() {
  static TaskContext* context = nullptr;
  return context;
}

void check_pmix(pmix_status_t status, std::string_view call) {
  if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED) return;
  throw TaskError::call_failed(call, status, PMIx_Error_string(status));
}

pmix_proc_t process_of(uint32_t rank) {
  pmix_proc_t process{};
  std::string_view(kJobName).copy(process.nspace, PMIX_MAX_NSLEN);
  process.rank = rank;
  return process;
}

// What PMIx waits for.
struct ModexRequest {
  pmix_modex_cbfunc_t done;
  void* request;

  void answer(std::string data) const {
    auto* kept = new std::string(std::move(data));
    done(
        PMIX_SUCCESS, kept->empty() ? nullptr : kept->data(), kept->size(), request,
        [](void* text) { delete static_cast<std::string*>(text); }, kept);
  }
};

std::string next_fence() {
  static unsigned fences = 0;
  return fmt::format("fence {}", fences++);
}

// These callbacks block PMIx's thread, which has nothing else to do: its one client is waiting for them.
pmix_status_t relay_fence(const pmix_proc_t* /*procs*/, size_t /*proc_count*/, const pmix_info_t* /*info*/,
                          size_t /*info_count*/, char* data, size_t size, pmix_modex_cbfunc_t done, void* request) {
  const std::string own = data != nullptr ? std::string(data, size) : "";
  ModexRequest{done, request}.answer(join(fence_context()->all_gather(next_fence(), own), ""));
  return PMIX_SUCCESS;
}

// The first fence leaves this rank's data with the coordinator. The others are barriers.
pmix_status_t relay_bare_fence(const pmix_proc_t* /*procs*/, size_t /*proc_count*/, const pmix_info_t* /*info*/,
                               size_t /*info_count*/, char* /*data*/, size_t /*size*/, pmix_modex_cbfunc_t done,
                               void* request) {
  static std::optional<ModexRequest> first;
  if (first) {
    gather_agreement(next_fence(), "");
    ModexRequest{done, request}.answer("");
    return PMIX_SUCCESS;
  }
  const pmix_dmodex_response_fn_t deposit = [](pmix_status_t /*status*/, char* data, size_t size, void* fence) {
    gather_from(kAddressesKey, data != nullptr ? std::string(data, size) : "", {0});
    static_cast<ModexRequest*>(fence)->answer("");
  };
  const pmix_proc_t own = process_of(fence_context()->task().group().rank());
  return PMIx_server_dmodex_request(&own, deposit, &first.emplace(ModexRequest{done, request}));
}

pmix_status_t look_up_rank(const pmix_proc_t* process, const pmix_info_t* /*info*/, size_t /*info_count*/,
                           pmix_modex_cbfunc_t done, void* request) {
  if (process->rank >= fence_context()->task().group().size()) return PMIX_ERR_NOT_FOUND;
  ModexRequest{done, request}.answer(gather_from(kAddressesKey, "", {process->rank}).front());
  return PMIX_SUCCESS;
}

// Turns one of PMIx's calls with a completion callback into a blocking one.
template <typename Start>
void await_pmix(std::string_view call, Start start) {
  std::promise<pmix_status_t> promise;
  const pmix_op_cbfunc_t finish = [](pmix_status_t status, void* waiting) {
    static_cast<std::promise<pmix_status_t>*>(waiting)->set_value(status);
  };
  auto finished = promise.get_future();
  const pmix_status_t status = start(finish, &promise);
  check_pmix(status == PMIX_SUCCESS ? finished.get() : status, call);
}

// The values are left to the end of the process, which is near.
class InfoList {
 public:
  void add(const char* key, const void* value, pmix_data_type_t type) {
    check_pmix(PMIx_Info_load(&entries_.emplace_back(), key, value, type), key);
  }
  void add(const char* key, uint32_t value) { add(key, &value, PMIX_UINT32); }
  void add(const char* key, const std::string& value) { add(key, value.c_str(), PMIX_STRING); }

  pmix_info_t* data() { return entries_.data(); }
  size_t size() const { return entries_.size(); }

 private:
  std::vector<pmix_info_t> entries_;
};

// Made up, since agents may share a host name and each must count as a node.
std::string node_name(uint32_t rank) { return fmt::format("node{}", rank); }

void add_map(InfoList& info, const char* key, pmix_status_t (*encode)(const char*, char**), const std::string& list) {
  char* encoded = nullptr;
  check_pmix(encode(list.c_str(), &encoded), key);
  const std::unique_ptr<char, void (*)(void*)> owner(encoded, std::free);
  info.add(key, encoded, PMIX_REGEX);
}

}  // namespace

PmixServer::PmixServer(TaskContext& context, bool addresses_on_demand) : group_(context.task().group()) {
  if (std::exchange(fence_context(), &context) != nullptr)
    throw TaskError::unavailable("an MPI task must retire its worker");
  static pmix_server_module_t callbacks{};
  callbacks.fence_nb = addresses_on_demand ? relay_bare_fence : relay_fence;
  if (addresses_on_demand) callbacks.direct_modex = look_up_rank;

  InfoList info;
  info.add(PMIX_HOSTNAME, node_name(group_.rank()));
  info.add(PMIX_SERVER_TMPDIR, std::filesystem::temp_directory_path());
  info.add(PMIX_SYSTEM_TMPDIR, std::filesystem::temp_directory_path());
  check_pmix(PMIx_server_init(&callbacks, info.data(), info.size()), "PMIx_server_init");
  register_job();
}

void PmixServer::register_job() const {
  std::vector<std::string> nodes;
  std::vector<std::string> ranks;
  for (uint32_t rank = 0; rank < group_.size(); ++rank) {
    nodes.push_back(node_name(rank));
    ranks.push_back(std::to_string(rank));
  }
  InfoList info;
  for (const char* key : {PMIX_UNIV_SIZE, PMIX_JOB_SIZE, PMIX_MAX_PROCS, PMIX_NUM_NODES}) info.add(key, group_.size());
  info.add(PMIX_LOCAL_SIZE, 1);
  info.add(PMIX_APPNUM, 0);
  add_map(info, PMIX_NODE_MAP, PMIx_generate_regex, join(nodes, ","));
  add_map(info, PMIX_PROC_MAP, PMIx_generate_ppn, join(ranks, ";"));

  const pmix_proc_t process = process_of(group_.rank());
  await_pmix("PMIx_server_register_nspace", [&](pmix_op_cbfunc_t finish, void* waiting) {
    return PMIx_server_register_nspace(process.nspace, 1, info.data(), info.size(), finish, waiting);
  });
  await_pmix("PMIx_server_register_client", [&](pmix_op_cbfunc_t finish, void* waiting) {
    return PMIx_server_register_client(&process, ::geteuid(), ::getegid(), nullptr, finish, waiting);
  });
}

void PmixServer::introduce(Environment& environment) const {
  const pmix_proc_t process = process_of(group_.rank());
  char** assignments = nullptr;
  check_pmix(PMIx_server_setup_fork(&process, &assignments), "PMIx_server_setup_fork");
  for (char** entry = assignments; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    environment[std::string(text.substr(0, equals))] = text.substr(equals + 1);
  }
}

}  // namespace muster
