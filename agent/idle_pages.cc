#include "agent/idle_pages.h"

#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <span>

namespace muster {
namespace {

int release_read_only_data(dl_phdr_info* object, size_t /*size*/, void* /*context*/) {
  const auto page = static_cast<uintptr_t>(::sysconf(_SC_PAGESIZE));
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || segment.p_flags != PF_R) continue;
    // A page at either end may also hold data that has been written.
    const uintptr_t first = object->dlpi_addr + segment.p_vaddr;
    const uintptr_t start = (first + page - 1) / page * page;
    const uintptr_t end = (first + segment.p_filesz) / page * page;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
    if (start < end) ::madvise(reinterpret_cast<void*>(start), end - start, MADV_DONTNEED);
  }
  return 0;
}

}  // namespace

void release_idle_pages() {
  ::dl_iterate_phdr(release_read_only_data, nullptr);
  ::malloc_trim(0);
}

}  // namespace muster
