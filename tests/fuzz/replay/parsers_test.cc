#include <gmock/gmock.h>

#include <array>
#include <map>
#include <random>

#include "tests/fuzz/replay/rounds.h"
#include "tests/fuzz/targets/target.h"

namespace muster {
namespace {

// Near the front as often as anywhere, since that is where binary files have their tables.
size_t place_in(const std::string& text, std::mt19937_64& random) {
  const size_t reach = random() % 2 == 0 ? std::min<size_t>(text.size(), 1024) : text.size();
  return random() % (reach + 1);
}

std::string mutated(std::string text, std::mt19937_64& random) {
  constexpr auto kPieces = std::to_array<std::string_view>({"[",
                                                            "]",
                                                            "(",
                                                            "{",
                                                            ":",
                                                            ",",
                                                            "-",
                                                            "=",
                                                            "\"",
                                                            "'",
                                                            "\\",
                                                            "\n",
                                                            "\r",
                                                            " ",
                                                            "\x1b",
                                                            "\xFF\xFF\xFF\xFF",
                                                            "\xC3",
                                                            "0",
                                                            "-1",
                                                            "4294967296",
                                                            "18446744073709551615",
                                                            "1e999",
                                                            "nan",
                                                            {"\0\0\0\0", 4}});
  for (auto edits = 1 + random() % 3; edits > 0; --edits) {
    const size_t at = place_in(text, random);
    const std::string_view piece = kPieces.at(random() % kPieces.size());
    const auto kind = random() % 5;
    if (kind == 0) text.insert(at, piece);
    if (kind == 1) text.replace(at, piece.size(), piece);
    if (kind == 2) text.replace(at, 1, 1, static_cast<char>(random()));
    if (kind == 3) text.erase(at, size_t{1} << (random() % 8));
    if (kind == 4) text.insert(at, text.substr(place_in(text, random), 24));
  }
  return text;
}

void expect_survives(const FuzzTarget& target, const std::string& input) {
  try {
    feed(target, input);
  } catch (const std::exception& error) {
    ADD_FAILURE() << target.name << ": " << error.what() << ", for " << testing::PrintToString(input.substr(0, 2000));
  }
}

TEST(Fuzz, EverySeedIsAGoodInput) {
  for (const auto& target : fuzz_targets()) {
    for (const auto& seed : target.seeds)
      EXPECT_TRUE(!seed.empty() && feed(target, seed)) << target.name << ": " << seed;
  }
}

TEST(Fuzz, MutatedInputsAreReadOrRefused) {
  for (const auto& target : fuzz_targets()) {
    std::mt19937_64 random(fuzz_seed());
    for (uint64_t round = 0; round < fuzz_rounds(300); ++round)
      expect_survives(target, mutated(target.seeds[round % target.seeds.size()], random));
  }
}

TEST(Fuzz, WhatOnceFailedStaysMended) {
  const std::multimap<std::string, std::string> found{
      {"requirement", "a;" + std::string(100000, '(') + "\n1"},
      {"policy", std::string(100000, '[')},
      {"policy", ","},
      {"policy", "rates: &a [*a]"},
      {"record", std::string(100000, '[')},
      {"duration", "1" + std::string(308, '0') + "d"},
  };
  for (const auto& target : fuzz_targets()) {
    for (auto [entry, end] = found.equal_range(target.name); entry != end; ++entry)
      expect_survives(target, entry->second);
  }
}

}  // namespace
}  // namespace muster
