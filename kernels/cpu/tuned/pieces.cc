#include "kernels/cpu/tuned/pieces.h"

#include <algorithm>
#include <atomic>

#include "core/work.h"

namespace tfmini::tuned {
namespace {

constexpr int kMostPieces = 4;
constexpr int64_t kMostBalancedParts = 64;
constexpr int64_t kNeighbours = 3;  // How many others a thread looks at.

// Each piece is half of what is left.
int PieceCount(int64_t size, int64_t least) {
  int count = 1;
  while (count < kMostPieces && (size >> count) >= least) ++count;
  return count;
}

Span Piece(Span span, int piece, int count) {
  return {span.end - (span.size() >> piece), piece + 1 == count ? span.end : span.end - (span.size() >> (piece + 1))};
}

struct alignas(64) Claims {
  bool Claim(int piece) {
    const uint32_t bit = 1U << piece;
    return (taken.load(std::memory_order_relaxed) & bit) == 0 &&
           (taken.fetch_or(bit, std::memory_order_relaxed) & bit) == 0;
  }
  std::atomic<uint32_t> taken;
};

}  // namespace

void ForEachPiece(int64_t parts, int64_t least, FunctionRef<Span(int64_t)> span_of,
                  FunctionRef<void(int64_t, Span)> body) {
  const bool is_balanced = parts > 1 && parts <= kMostBalancedParts && PieceCount(span_of(0).size(), least) > 1;
  if (!is_balanced) {
    return ParallelFor(parts, 2 * kMinCyclesPerThread, [&](int64_t begin, int64_t end) {
      for (int64_t part = begin; part < end; ++part) {
        if (const Span span = span_of(part); span.size() > 0) body(part, span);
      }
    });
  }
  Claims claims[kMostBalancedParts];
  ParallelFor(parts, 2 * kMinCyclesPerThread, [&](int64_t begin, int64_t end) {
    // Its own pieces from the front, so that the data stays in its cache from step to step; others' from the back.
    for (int64_t at = begin; at < std::min(end + kNeighbours, begin + parts); ++at) {
      const int64_t part = at % parts;
      const Span span = span_of(part);
      const int count = PieceCount(span.size(), least);
      for (int i = 0; i < count; ++i) {
        const int piece = at < end ? i : count - 1 - i;
        if (span.size() > 0 && claims[part].Claim(piece)) body(part, Piece(span, piece, count));
      }
    }
  });
}

void ForEachPiece(int64_t count, double cycles, int64_t least, FunctionRef<void(Span)> body) {
  if (count == 0) return;
  const int64_t parts = std::min(count, ThreadsFor(cycles));
  const double worthwhile = kLeastCyclesPerPiece * static_cast<double>(count) / std::max(cycles, 1.0);
  const auto in_slices = [&](int64_t /*part*/, Span piece) {
    ForEachSlice(piece.begin, piece.end, cycles / static_cast<double>(count), least, [&](int64_t begin, int64_t end) {
      body({begin, end});
    });
  };
  ForEachPiece(
      parts, std::max(least, static_cast<int64_t>(worthwhile) + 1),
      [&](int64_t part) { return PartOf(count, part, parts); }, in_slices);
}

}  // namespace tfmini::tuned
