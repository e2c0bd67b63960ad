#pragma once

namespace muster {

// Unmaps the read-only data of the program and its libraries. Most of it is the loader's tables, which only the start
// needed; the rest comes back from the page cache when it is next read.
void release_startup_pages();

}  // namespace muster
