// Parallel loops in which a thread that is done helps the others. Cores are seldom equally quick: they share
// hyper-threads with other programs, or are of two kinds.
#pragma once

#include <cstdint>

#include "core/function_ref.h"
#include "core/threads.h"

namespace tfmini::tuned {

inline constexpr double kLeastCyclesPerPiece = 16000;

struct Span {
  int64_t begin;
  int64_t end;
  int64_t size() const { return end - begin; }
};

// Part `part` of `parts` nearly equal ones.
inline Span PartOf(int64_t count, int64_t part, int64_t parts) {
  return {count * part / parts, count * (part + 1) / parts};
}

// Cuts each part's span into a few pieces that get smaller, down to `least` items, and calls body(part, piece) for
// each. The pieces do not depend on timing; which thread takes one does. The body is bound by the rules of ParallelFor.
void ForEachPiece(int64_t parts, int64_t least, FunctionRef<Span(int64_t part)> span_of,
                  FunctionRef<void(int64_t part, Span piece)> body);

// The same for equal parts of [0, count).
void ForEachPiece(int64_t count, double cycles, int64_t least, FunctionRef<void(Span piece)> body);

}  // namespace tfmini::tuned
