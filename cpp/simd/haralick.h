// Haralick's measures of a symmetric co-occurrence matrix of 8 grey levels.
//
// Each voxel of a 3^3 window pairs with its six neighbours at one distance. That is 162 pairs, so a count fits a byte
// and a row of the matrix fits two words per voxel, which add without carries.
#pragma once

#include "simd/vec.h"

namespace gcade {
namespace {

constexpr int kGreyShift = 10;  // 13-bit levels to 8 greys.
constexpr float kPairs = 2 * 162;

// For each voxel, its grey as a single set bit, and how many of its neighbours have greys 0..3 and 4..7, a byte each.
void count_neighbours(Patch<int16_t> levels, int distance, Run first, int ny, int width, uint32_t* grey, uint32_t* low,
                      uint32_t* high) {
  const int64_t steps[3] = {distance, distance * levels.row, distance * levels.plane};
  const auto grey_at = [](const int16_t* p) { return reinterpret_cast<Words>(widen(p)) >> kGreyShift & 7; };
  // 2^k through the exponent of a float, since the baseline has no shift by lane.
  const auto two_to = [](Words k) {
    return reinterpret_cast<Words>(truncate(reinterpret_cast<Floats>((k + 127) << 23)));
  };
  for (int y = 0; y < ny; ++y, grey += width, low += width, high += width) {
    const int16_t* row = address(levels, {first.z, first.y + y, first.x});
    for (int x = 0; x < width; x += kLanes) {
      Words all{}, dark{};
      for (int k = 0; k < 6; ++k) {
        const Words other = grey_at(row + x + (k % 2 ? steps[k / 2] : -steps[k / 2]));
        const Words one = two_to((other & 3) << 3);
        all += one;
        dark += reinterpret_cast<Ints>(other) < 4 ? one : Words{};
      }
      store(grey + x, two_to(grey_at(row + x)));
      store(low + x, dark);
      store(high + x, all - dark);
    }
  }
}

// n log2(n), and 0 for 0; log2 of the mantissa is fitted to 1.4e-5.
GCADE_INLINE Floats n_log_n(Floats n) {
  const Ints bits = reinterpret_cast<Ints>(n);
  const Floats u = reinterpret_cast<Floats>((bits & 0x7FFFFF) | 0x3F800000) - 1.0f;
  return n * (to_floats((bits >> 23) - 127) +
              u * polynomial(u, {1.44268147f, -0.720358773f, 0.468658879f, -0.30163801f, 0.144471096f, -0.033822046f}));
}

// Sums over the counts of a distribution. Empty cells add exactly 0, so skipping them changes nothing.
struct Tally {
  Floats first{}, second{}, information{};

  GCADE_INLINE void add(int value, Floats count, bool entropies) {
    first += count * static_cast<float>(value);
    second += count * static_cast<float>(value * value);
    if (entropies) information += n_log_n(count);
  }
  // Counts are small integers, so this difference of products is exact wherever it is small.
  GCADE_INLINE Floats variance() const { return (kPairs * second - first * first) * (1 / (kPairs * kPairs)); }
};

GCADE_INLINE Floats entropy(Floats information) { return (n_log_n(splat(kPairs)) - information) * (1 / kPairs); }

void haralick(Patch<uint32_t> grey, const uint32_t* low, const uint32_t* high, Runs runs, Outputs out) {
  const bool entropies = out[4] || out[8] || out[10];
  int64_t window[27];
  for (int k = 0; k < 27; ++k) window[k] = (k / 9 - 1) * grey.plane + (k / 3 % 3 - 1) * grey.row + k % 3 - 1;
  for_vectors(runs, [&](Run at, int64_t i) {
    const int64_t centre = offset(grey, at);
    Words rows[kGreyLevels][2] = {};
    for (int k = 0; k < 27; ++k) {
      const int64_t p = centre + window[k];
      const Words bit = words(grey.data + p), dark = words(low + p), bright = words(high + p);
#pragma GCC unroll 8
      for (int a = 0; a < kGreyLevels; ++a) {
        const auto here = bit == 1u << a;
        rows[a][0] = here ? rows[a][0] + dark : rows[a][0];
        rows[a][1] = here ? rows[a][1] + bright : rows[a][1];
      }
    }
    Floats by_sum[2 * kGreyLevels - 1] = {}, by_difference[kGreyLevels] = {}, energy{}, information{}, homogeneity{};
#pragma GCC unroll 8
    for (int a = 0; a < kGreyLevels; ++a) {
#pragma GCC unroll 8
      for (int b = a; b < kGreyLevels; ++b) {
        const Words count = (rows[a][b / 4] >> b % 4 * 8 & 255) + (rows[b][a / 4] >> a % 4 * 8 & 255);
        if (!any(count)) continue;
        const Floats cell = to_floats(count), both = a == b ? cell : cell + cell;
        by_sum[a + b] += both;
        by_difference[b - a] += both;
        energy += cell * both;
        if (entropies) information += (a == b ? 1.0f : 2.0f) * n_log_n(cell);
      }
    }
    Tally sum, difference;
#pragma GCC unroll 15
    for (int k = 0; k < 2 * kGreyLevels - 1; ++k) sum.add(k, by_sum[k], entropies);
#pragma GCC unroll 8
    for (int k = 0; k < kGreyLevels; ++k) {
      difference.add(k, by_difference[k], entropies);
      homogeneity += by_difference[k] * (1 / (kPairs * static_cast<float>(1 + k * k)));
    }
    // For a symmetric matrix, var(i + j) + E(i - j)^2 is 4 var(i), and their difference is 4 cov(i, j).
    const Floats contrast = difference.second * (1 / kPairs), spread = sum.variance() + contrast;
    put(out[0], i, energy * (1 / (kPairs * kPairs)));
    put(out[1], i, homogeneity);
    put(out[2], i, contrast);
    put(out[3], i, 0.25f * spread);
    put(out[4], i, entropy(information));
    put(out[5], i, spread > 0 ? (sum.variance() - contrast) / larger(spread, splat(1e-10f)) : splat(1));
    put(out[6], i, sum.first * (1 / kPairs));
    put(out[7], i, sum.variance());
    put(out[8], i, entropy(sum.information));
    put(out[9], i, difference.variance());
    put(out[10], i, entropy(difference.information));
  });
}

}  // namespace
}  // namespace gcade
