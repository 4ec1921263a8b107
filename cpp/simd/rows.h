// Filters and copies over rows.
#pragma once

#include "simd/vec.h"

namespace gcade {
namespace {

void widen_rows(const int16_t* source, int64_t source_step, float* target, int64_t target_step, int rows, int n) {
  for (int r = 0; r < rows; ++r, source += source_step, target += target_step) {
    if (n < kLanes) {
      for (int x = 0; x < n; ++x) target[x] = source[x];
      continue;
    }
    for (int x = 0; x < n - kLanes; x += kLanes) store(target + x, to_floats(widen(source + x)));
    store(target + n - kLanes, to_floats(widen(source + n - kLanes)));
  }
}

// N vectors at once hide the latency of the additions.
template <int N, bool Symmetric>
GCADE_INLINE void filter_vectors(const RowFilter& f, const float* source, float* target) {
  Floats sum[N];
  const int first = Symmetric ? f.taps / 2 : 0;
  for (int v = 0; v < N; ++v) sum[v] = f.weights[first] * floats(source + first * f.tap_step + v * kLanes);
  for (int k = first + 1; k < f.taps; ++k) {
    const float *tap = source + k * f.tap_step, *twin = source + (f.taps - 1 - k) * f.tap_step;
    for (int v = 0; v < N; ++v) {
      sum[v] +=
          f.weights[k] * (Symmetric ? floats(tap + v * kLanes) + floats(twin + v * kLanes) : floats(tap + v * kLanes));
    }
  }
  for (int v = 0; v < N; ++v) store(target + v * kLanes, sum[v]);
}

// The same sums for four rows that are one tap apart. They share all but two loads for each pair of taps.
GCADE_INLINE void filter_four_rows(const RowFilter& f, const float* source, float* target) {
  const int radius = f.taps / 2;
  const float* centre = source + radius * f.tap_step;
  Floats ahead[4], behind[4], sum[4];
  for (int r = 0; r < 4; ++r) sum[r] = f.weights[radius] * (ahead[r] = behind[r] = floats(centre + r * f.tap_step));
#pragma GCC unroll 4
  for (int k = 1; k <= radius; ++k) {
    for (int r = 0; r < 3; ++r) ahead[r] = ahead[r + 1], behind[3 - r] = behind[2 - r];
    ahead[3] = floats(centre + (3 + k) * f.tap_step), behind[0] = floats(centre - k * f.tap_step);
    for (int r = 0; r < 4; ++r) sum[r] += f.weights[radius + k] * (ahead[r] + behind[r]);
  }
  for (int r = 0; r < 4; ++r) store(target + r * f.target_step, sum[r]);
}

template <bool Symmetric>
void filter_rows(const RowFilter f) {
  int r = 0;
  for (; Symmetric && f.source_step == f.tap_step && r + 4 <= f.rows; r += 4) {
    for (int x = 0; x < f.width; x += kLanes)
      filter_four_rows(f, f.source + r * f.source_step + x, f.target + r * f.target_step + x);
  }
  for (; r < f.rows; ++r) {
    const float* source = f.source + r * f.source_step;
    float* target = f.target + r * f.target_step;
    int x = 0;
    for (; x + 5 * kLanes <= f.width; x += 5 * kLanes) filter_vectors<5, Symmetric>(f, source + x, target + x);
    for (; x + 2 * kLanes <= f.width; x += 2 * kLanes) filter_vectors<2, Symmetric>(f, source + x, target + x);
    if (x < f.width) filter_vectors<1, Symmetric>(f, source + x, target + x);
  }
}

void filter_rows(const RowFilter& f) { f.symmetric ? filter_rows<true>(f) : filter_rows<false>(f); }

template <bool Largest>
void extreme(const int16_t* const* sources, int count, int16_t* target, int64_t n) {
  constexpr int kStep = kBytes / 2, kUnroll = 4;
  for (int64_t i = 0; i < n; i += kUnroll * kStep) {
    Shorts best[kUnroll];
    for (int v = 0; v < kUnroll; ++v) best[v] = load<Shorts>(sources[0] + i + v * kStep);
    for (int k = 1; k < count; ++k) {
      for (int v = 0; v < kUnroll; ++v) {
        const Shorts next = load<Shorts>(sources[k] + i + v * kStep);
        best[v] = Largest ? larger(best[v], next) : smaller(best[v], next);
      }
    }
    for (int v = 0; v < kUnroll; ++v) store(target + i + v * kStep, best[v]);
  }
}

void extreme(bool largest, const int16_t* const* sources, int count, int16_t* target, int64_t n) {
  largest ? extreme<true>(sources, count, target, n) : extreme<false>(sources, count, target, n);
}

void subtract_floats(Patch<float> a, Patch<float> b, Runs runs, float* out) {
  for_vectors(runs, [&](Run at, int64_t i) { store(out + i, floats(address(a, at)) - floats(address(b, at))); });
}

void subtract_levels(Patch<int16_t> a, Patch<int16_t> b, Runs runs, float* out) {
  for_vectors(runs,
              [&](Run at, int64_t i) { store(out + i, to_floats(widen(address(a, at)) - widen(address(b, at)))); });
}

void copy_levels(Patch<int16_t> levels, Runs runs, float* out) {
  for_vectors(runs, [&](Run at, int64_t i) { store(out + i, to_floats(widen(address(levels, at)))); });
}

void rescale(const float* source, int64_t source_step, float scale, float shift, float* target, int64_t target_step,
             int rows, int n) {
  for (int r = 0; r < rows; ++r, source += source_step, target += target_step) {
    if (n < kLanes) {
      for (int x = 0; x < n; ++x) target[x] = source[x] * scale + shift;
      continue;
    }
    // Stores that straddle cache lines are slow, so all but the first and the last are aligned.
    const auto put_at = [&](int x) { store(target + x, floats(source + x) * scale + shift); };
    put_at(0);
    for (int x = kLanes - reinterpret_cast<uintptr_t>(target) / sizeof(float) % kLanes; x < n - kLanes; x += kLanes)
      put_at(x);
    put_at(n - kLanes);
  }
}

// Every instruction set keeps one partial sum per voxel of a run, so that all add in the same order.
void weighted_moments(const float* w, const float* z, const float* y, const float* x, int n, float* sums) {
  float partial[kMomentSums][kRun];
  for (int lane = 0; lane < kRun; lane += kLanes) {
    Floats sum[kMomentSums] = {};
    for (int i = lane; i < n; i += kRun) {
      const Floats weight = lane_numbers() + i < n ? floats(w + i) : Floats{};
      const Floats a = floats(z + i), b = floats(y + i), c = floats(x + i), wa = weight * a, wb = weight * b,
                   wc = weight * c;
      const Floats terms[kMomentSums] = {weight, wa,     wb,     wc,     wa * a,         wb * b,
                                         wc * c, wa * b, wa * c, wb * c, weight * weight};
      for (int k = 0; k < kMomentSums; ++k) sum[k] += terms[k];
    }
    for (int k = 0; k < kMomentSums; ++k) store(partial[k] + lane, sum[k]);
  }
  for (int k = 0; k < kMomentSums; ++k) {
    using Four = float __attribute__((vector_size(16)));
    const Four four = (load<Four>(partial[k]) + load<Four>(partial[k] + 4)) +
                      (load<Four>(partial[k] + 8) + load<Four>(partial[k] + 12));
    sums[k] = (four[0] + four[1]) + (four[2] + four[3]);
  }
}

// For a few hundred values, counting those below each one beats sorting.
void order_statistics(const float* values, int n, const int* ranks, int count, float* out) {
  constexpr int kMostRanks = 16;
  Floats best[kMostRanks];
  for (int k = 0; k < count; ++k) best[k] = splat(-__builtin_inff());
  for (int i = 0; i < n; i += kLanes) {
    const Floats these = floats(values + i);
    Ints below[2] = {lane_numbers() + i < n ? Ints{} : Ints{} + n, {}};
    int j = 0;
    for (; j + 2 <= n; j += 2) {
      for (int k = 0; k < 2; ++k) below[k] = these > values[j + k] ? below[k] + 1 : below[k];
    }
    if (j < n) below[0] = these > values[j] ? below[0] + 1 : below[0];
    for (int k = 0; k < count; ++k) best[k] = below[0] + below[1] <= ranks[k] ? larger(best[k], these) : best[k];
  }
  for (int k = 0; k < count; ++k) {
    out[k] = best[k][0];
    for (int lane = 1; lane < kLanes; ++lane) out[k] = larger(out[k], best[k][lane]);
  }
}

}  // namespace
}  // namespace gcade
