#include "kernels/host/swept_region.h"

#include "common/numbers.h"

namespace muster {
namespace {

constexpr size_t kBlockWords = SweptRegion::kBlockBytes / sizeof(uint64_t);
// Odd, and with half of its bits set, so that every bit of a word keeps changing.
constexpr uint64_t kSweepStep = 0x9E3779B97F4A7C15ULL;

#if defined(__x86_64__) && !defined(_GLIBCXX_TSAN)
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
void add_step_to_block(uint64_t* block) {
  using CacheLine = uint64_t __attribute__((vector_size(64), aligned(8), may_alias));
  auto* lines = reinterpret_cast<CacheLine*>(block);
  for (size_t line = 0; line < SweptRegion::kBlockBytes / sizeof(CacheLine); ++line) lines[line] += kSweepStep;
}

}  // namespace

SweptRegion::SweptRegion(std::span<uint64_t> words, uint64_t seed) : words_(words), seed_(seed) {
  for (size_t word = 0; word < words.size(); ++word) words[word] = scramble(seed + word);
}

void SweptRegion::sweep_next_block() { add_step_to_block(&words_[blocks_swept_++ * kBlockWords % words_.size()]); }

v1::WrongWords SweptRegion::verify() const {
  v1::WrongWords wrong;
  const size_t blocks = words_.size() / kBlockWords;
  for (size_t block = 0; block < blocks; ++block) {
    const uint64_t added = kSweepStep * (blocks_swept_ / blocks + (block < blocks_swept_ % blocks ? 1 : 0));
    for (size_t word = block * kBlockWords; word < (block + 1) * kBlockWords; ++word) {
      const uint64_t expected = scramble(seed_ + word) + added;
      const uint64_t found = words_[word];
      if (found == expected) continue;
      if (wrong.count() == 0) {
        wrong.set_expected(expected);
        wrong.set_found(found);
      }
      wrong.set_count(wrong.count() + 1);
    }
  }
  return wrong;
}

}  // namespace muster
