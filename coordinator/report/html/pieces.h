// What several sections are built from.
#pragma once

#include <string>
#include <vector>

#include "coordinator/report/formats/check_grid.h"
#include "coordinator/report/formats/markup.h"

namespace muster {

// No status is told by its colour alone: each has a sign and a word.
struct Look {
  std::string style;
  std::string sign;
  std::string word;
};

const Look& look_of(Mark mark);
Mark mark_of(v1::Verdict verdict);

Markup sign_of(Mark mark);

// "4,096", and "4,096 nodes".
std::string with_commas(size_t count);
std::string many(size_t count, std::string_view noun);

// For a coordinate.
std::string tenths(double value);

// Whole, or cut to about this many bytes with an ellipsis.
std::string cut_to(std::string_view text, size_t bytes);

// "2026-06-15 09:30 UTC", or the text itself when it is no time.
std::string readable_time(const std::string& time);

// "3.9 s", "12 min", "5 h", "3 days".
std::string readable_span(double seconds);

// It scrolls sideways where it must, by keyboard too. A heading that starts with ">" is that of a column of numbers.
Markup data_table(const std::string& label, const std::vector<std::string>& headings, const Markup& rows);
Markup scroller(const std::string& label, const Markup& content);

// Text that is meant to be pasted elsewhere. The script gives it a button.
Markup to_copy(const std::string& text);

// Nothing when all are shown.
Markup left_out(size_t count, size_t shown, std::string_view noun);

}  // namespace muster
