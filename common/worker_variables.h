// What an agent tells a worker through its environment. No task can set these.
#pragma once

namespace muster {

// Task.job_libraries, one a line, as far as the agent trusts them.
inline constexpr const char* kWorkerLibrariesVariable = "MUSTER_WORKER_LIBRARIES";
// The user that the worker becomes before it takes a task.
inline constexpr const char* kWorkerUserVariable = "MUSTER_WORKER_USER";
// The same by number, for a caller who may have no name here.
inline constexpr const char* kWorkerCallerVariable = "MUSTER_WORKER_CALLER";
// The folder that the agent made for this worker alone.
inline constexpr const char* kWorkerScratchVariable = "MUSTER_WORKER_SCRATCH";

}  // namespace muster
