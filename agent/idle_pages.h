#pragma once

namespace muster {

// Gives back the free heap, and unmaps the read-only data of the program and its libraries, which is mostly the
// loader's tables. What is read again comes back from the page cache.
void release_idle_pages();

}  // namespace muster
