#include "kernels/gpu/nccl/nccl_library.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cstdlib>

#include "common/files.h"
#include "kernels/gpu/nccl/nccl_log.h"
#include "kernels/gpu/support/required_library.h"
#include "kernels/runtime/worker.h"

namespace muster {
namespace {

constexpr int kOldestNccl = 20700;
constexpr int kFirstNcclWithBf16 = 21000;

std::string path_of(const UniqueFd& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

// NCCL tells its transport and the cause of an error only in its log. A file in memory leaves nothing on the node.
UniqueFd capture_nccl_log() {
  UniqueFd log(::memfd_create("nccl-log", MFD_CLOEXEC));
  if (log.get() < 0) throw TaskError::system_call_failed("memfd_create");
  ::setenv("NCCL_DEBUG", "INFO", 1);
  ::setenv("NCCL_DEBUG_SUBSYS", "INIT", 1);
  ::setenv("NCCL_DEBUG_FILE", path_of(log).c_str(), 1);
  return log;
}

}  // namespace

NcclLibrary::NcclLibrary() : log_(capture_nccl_log()) {
  // A job's own would send every communicator to one address, and let calls return before they are done.
  ::unsetenv("NCCL_COMM_ID");
  ::setenv("NCCL_COMM_BLOCKING", "1", 1);
  const RequiredLibrary library("NCCL", {"libnccl.so.2", "libnccl.so"});
  int (*get_version)(int*) = nullptr;
  library.bind(get_version, "ncclGetVersion");
  library.bind(get_error_string_, "ncclGetErrorString");
  check(get_version(&version_), "ncclGetVersion");
  if (version_ < 10000) version_ = version_ / 1000 * 10000 + version_ % 1000;
  if (version_ < kOldestNccl) throw TaskError::unavailable(name() + " is older than 2.7");

  library.bind(get_unique_id, "ncclGetUniqueId");
  library.bind(comm_init_rank, "ncclCommInitRank");
  library.bind(comm_count, "ncclCommCount");
  library.bind(comm_get_async_error, "ncclCommGetAsyncError");
  library.bind(comm_abort, "ncclCommAbort");
  library.bind(all_reduce, "ncclAllReduce");
  library.bind(reduce_scatter, "ncclReduceScatter");
  library.bind(all_gather, "ncclAllGather");
  library.bind(broadcast, "ncclBroadcast");
  library.bind(send, "ncclSend");
  library.bind(receive, "ncclRecv");
  library.bind(group_start, "ncclGroupStart");
  library.bind(group_end, "ncclGroupEnd");
}

const NcclLibrary& NcclLibrary::get() {
  static const NcclLibrary library;
  return library;
}

std::string NcclLibrary::name() const {
  return fmt::format("NCCL {}.{}.{}", version_ / 10000, version_ / 100 % 100, version_ % 100);
}

bool NcclLibrary::has(NcclType type) const { return type != NcclType::kBfloat16 || version_ >= kFirstNcclWithBf16; }

std::string NcclLibrary::log() const { return read_system_file(path_of(log_)).value_or(""); }

void NcclLibrary::check(int status, std::string_view call) const {
  if (status == 0) return;
  // The code's text ends with advice to turn on the log, which is on.
  std::string message = get_error_string_(status);
  message = message.substr(0, message.find(" ("));
  if (const std::string warning = last_nccl_warning(log()); !warning.empty()) message += "; " + warning;
  throw TaskError::call_failed(call, status, message);
}

}  // namespace muster
