// Top-hat and bottom-hat filters. The block and its halo are treated as one long row, so a shift in any direction is
// an offset; values that wrap round the end of a row land only in the halo.
#include <cstdlib>

#include "features/families.h"

namespace gcade {
namespace {

constexpr int kLargestExactRadius = 4;

// The extreme over the exact ball, on `inner`, as a union of chords along x. Working from the longest chords down,
// each step widens what it has by one voxel and adds the rows whose chords start there.
void ball_extreme(bool largest, int radius, const Level* source, const Box& whole, const Box& inner, Level* target) {
  thread_local Buffer memory[2];
  const int64_t row = whole.size(2), plane = row * whole.size(1), n = inner.size(1) * row;
  std::vector<int64_t> rows_of_chord[kLargestExactRadius + 1];
  for (int z = -radius; z <= radius; ++z) {
    for (int y = -radius; y <= radius; ++y) {
      int half = radius;
      while (half >= 0 && half * half + y * y + z * z > radius * radius) --half;
      if (half >= 0) rows_of_chord[half].push_back(z * plane + y * row);
    }
  }
  constexpr int kLead = 32;
  Level* partial[2] = {memory[0].reserve<Level>(n + kLead) + kLead, memory[1].reserve<Level>(n + kLead) + kLead};
  std::vector<const Level*> sources;
  for (int z = inner.low[0]; z < inner.high[0]; ++z) {
    const int64_t start = (z - whole.low[0]) * plane + (inner.low[1] - whole.low[1]) * row;
    for (int half = radius; half >= 0; --half) {
      const Level* longer = partial[(half + 1) % 2];
      sources.clear();
      if (half < radius) sources = {longer - 1, longer, longer + 1};
      for (const int64_t offset : rows_of_chord[half]) sources.push_back(source + start + offset);
      kernels().extreme(largest, sources.data(), static_cast<int>(sources.size()),
                        half > 0 ? partial[half % 2] : target + start, n);
    }
  }
}

// Larger balls are sums of 13 line segments: along the axes, the face diagonals and the body diagonals, with
// radius / 2, radius / 4 and radius / 8 steps. Replaces each value by the extreme over the polyhedron that starts at
// it, shortens `n` to the values that are valid, and returns the offset of the polyhedron's far end.
int64_t polyhedron_extreme(bool largest, int radius, Level* values, int64_t& n, int64_t plane, int64_t row) {
  int64_t span = 0;
  for (int k = 26; k > 13; --k) {
    const int z = k / 9 - 1, y = k / 3 % 3 - 1, x = k % 3 - 1;
    const int64_t step = z * plane + y * row + x;
    const int length = radius >> (std::abs(z) + std::abs(y) + std::abs(x));
    for (int covered = 0; covered < length;) {
      // Up to five shifted copies of a segment of `covered` steps make a longer one.
      const Level* sources[5] = {values};
      int count = 1, shift = 0;
      while (count < 5 && covered + shift < length) {
        shift = std::min(shift + covered + 1, length - covered);
        sources[count++] = values + shift * step;
      }
      n -= shift * step;
      kernels().extreme(largest, sources, count, values, n);
      covered += shift;
    }
    span += length * step;
  }
  return span;
}

// The closing if `closing`, else the opening.
Patch<Level> envelope(Block& block, int radius, bool closing) {
  return block.shared<Level>((closing ? kClosingSlots : kOpeningSlots) + octaves_above_one(radius), [&](Buffer& out) {
    const Box whole = block.box().grown(2 * radius);
    Level* values = cut(block.scan().levels, whole, out);
    Patch<Level> patch = contiguous_patch<Level>(values, whole);
    if (radius <= kLargestExactRadius) {
      thread_local Buffer memory;
      Level* between = memory.reserve<Level>(whole.voxels());
      ball_extreme(closing, radius, values, whole, block.box().grown(radius), between);
      ball_extreme(!closing, radius, between, whole, block.box(), values);
    } else {
      // The polyhedron is symmetric, so reflecting it for the second pass only shifts the result by its span.
      int64_t n = whole.voxels();
      polyhedron_extreme(closing, radius, values, n, patch.plane, patch.row);
      patch.origin -= polyhedron_extreme(!closing, radius, values, n, patch.plane, patch.row);
    }
    return patch;
  });
}

}  // namespace

void top_hat(Block& block, int radius, Runs runs, Outputs out) {
  kernels().subtract_levels(block.levels(), envelope(block, radius, false), runs, out[0]);
}

void bottom_hat(Block& block, int radius, Runs runs, Outputs out) {
  kernels().subtract_levels(envelope(block, radius, true), block.levels(), runs, out[0]);
}

}  // namespace gcade
