// Evaluating trees and choosing their splits.
#pragma once

#include "simd/vec.h"

namespace gcade {
namespace {

template <int N>
struct Bundle {
  Floats part[N];
};

struct Tree {
  const int32_t* columns;
  const float *thresholds, *leaves;
};

// Every node is compared in every lane and the results are blended: no branch and no gather. For shallow trees that
// is several times faster than walking down one sample at a time.
template <int Depth, int N, int Node = 0>
GCADE_INLINE Bundle<N> descend(const Tree& tree, const float* values, int64_t stride) {
  constexpr int kNodes = (1 << Depth) - 1;
  Bundle<N> result;
  if constexpr (Node >= kNodes) {
    for (int v = 0; v < N; ++v) result.part[v] = splat(tree.leaves[Node - kNodes]);
  } else {
    const Bundle<N> left = descend<Depth, N, 2 * Node + 1>(tree, values, stride);
    const Bundle<N> right = descend<Depth, N, 2 * Node + 2>(tree, values, stride);
    const float* column = values + tree.columns[Node] * stride;
    for (int v = 0; v < N; ++v) {
      result.part[v] = floats(column + v * kLanes) > tree.thresholds[Node] ? right.part[v] : left.part[v];
    }
  }
  return result;
}

template <int Depth, int N>
void predict_vectors(const Trees& trees, const float* values, int64_t stride, float* scores) {
  constexpr int kLeaves = 1 << Depth;
  Floats sum[N] = {};
  Tree tree{trees.columns, trees.thresholds, trees.leaves};
  for (int t = 0; t < trees.count; ++t) {
    const Bundle<N> leaf = descend<Depth, N>(tree, values, stride);
    for (int v = 0; v < N; ++v) sum[v] += leaf.part[v];
    tree = {tree.columns + kLeaves - 1, tree.thresholds + kLeaves - 1, tree.leaves + kLeaves};
  }
  for (int v = 0; v < N; ++v) store(scores + v * kLanes, sum[v]);
}

template <int Depth = 1>
void predict_at_depth(const Trees& trees, const float* values, int64_t stride, int n, float* scores) {
  if constexpr (Depth < kMaxDepth) {
    if (trees.depth > Depth) return predict_at_depth<Depth + 1>(trees, values, stride, n, scores);
  }
  constexpr int kAtOnce = kLanes == 16 ? 4 : 2;
  int i = 0;
  for (; i + kAtOnce * kLanes <= n; i += kAtOnce * kLanes) {
    predict_vectors<Depth, kAtOnce>(trees, values + i, stride, scores + i);
  }
  for (; i < n; i += kLanes) predict_vectors<Depth, 1>(trees, values + i, stride, scores + i);
}

void predict(const Trees& trees, const float* values, int64_t stride, int n, float* scores) {
  predict_at_depth(trees, values, stride, n, scores);
}

// exp(-s) is a whole power of two times a Taylor series in the remainder.
GCADE_INLINE Floats logistic(Floats scores) {
  const Floats twos = clamp(scores, -30, 30) * -1.44269504f;
  const Ints whole = truncate(twos + 127.5f);
  const Floats rest = (twos - to_floats(whole - 127)) * 0.693147181f;
  const Floats series = polynomial(rest, {1.0f, 1.0f, 1.0f / 2, 1.0f / 6, 1.0f / 24, 1.0f / 120, 1.0f / 720});
  return 1.0f / (1.0f + series * reinterpret_cast<Floats>(whole << 23));
}

void logistic(const float* scores, float* probabilities, int64_t n) {
  int64_t i = 0;
  for (; i + kLanes <= n; i += kLanes) store(probabilities + i, logistic(floats(scores + i)));
  for (; i < n; ++i) probabilities[i] = logistic(splat(scores[i]))[0];
}

// Branch-free binary searches, a panel's worth side by side.
bool bin_rows(const float* values, int64_t stride, int64_t rows, int columns, const float* edges, int bins,
              uint8_t* out) {
  constexpr int kAhead = 16;
  Words broken{};
  for (int64_t r = 0; r < rows; ++r, values += stride, out += kPanel) {
    if (r + kAhead < rows) __builtin_prefetch(values + kAhead * stride + kPanel - 1);
    float row[kPanel] = {};
    if (columns == kPanel) {
      __builtin_memcpy(row, values, sizeof row);
    } else {
      __builtin_memcpy(row, values, columns * sizeof(float));
    }
    for (int lane = 0; lane < kPanel; lane += kLanes) {
      broken |= reinterpret_cast<Words>(floats(row + lane) - floats(row + lane) != 0);
    }
    for (int first = 0; first < kPanel; first += 8) {
      uint32_t bin[8] = {};
      for (uint32_t step = bins / 2; step > 0; step /= 2) {
        const float* middle = edges + first * bins + step - 1;
#pragma GCC unroll 8
        for (int c = 0; c < 8; ++c) bin[c] += step & -static_cast<uint32_t>(row[first + c] > middle[c * bins + bin[c]]);
      }
      for (int c = 0; c < 8; ++c) out[first + c] = static_cast<uint8_t>(bin[c]);
    }
  }
  return !any(broken);
}

// The gain of a split is the rise in the sum over leaves of gradient^2 / (curvature + l2).
void best_splits(const Slope* histogram, int bins, SplitRule rule, float* gain, int32_t* bin) {
  float gradient[kPanel] = {}, curvature[kPanel] = {}, left[2][256][kPanel];
  for (int b = 0; b < bins; ++b) {
#pragma omp simd
    for (int c = 0; c < kPanel; ++c) {
      left[0][b][c] = gradient[c] += histogram[b * kPanel + c].gradient;
      left[1][b][c] = curvature[c] += histogram[b * kPanel + c].curvature;
    }
  }
  for (int lane = 0; lane < kPanel; lane += kLanes) {
    const Floats g = floats(gradient + lane), h = floats(curvature + lane), unsplit = g * g / (h + rule.l2);
    Floats best = unsplit;
    Ints where{};
    for (int b = 0; b + 1 < bins; ++b) {
      const Floats gl = floats(left[0][b] + lane), hl = floats(left[1][b] + lane), gr = g - gl, hr = h - hl;
      const Floats both = gl * gl / (hl + rule.l2) + gr * gr / (hr + rule.l2);
      const Floats allowed = smaller(hl, hr) >= rule.min_curvature ? both : Floats{};
      where = allowed > best ? Ints{} + b : where;
      best = larger(allowed, best);
    }
    store(gain + lane, best - unsplit);
    store(bin + lane, where);
  }
}

}  // namespace
}  // namespace gcade
