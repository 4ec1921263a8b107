// Interpolation: linear or cubic along rows, and linear at scattered points.
#pragma once

#include "simd/vec.h"

namespace gcade {
namespace {

template <int Taps, class Tap, class Weight>
GCADE_INLINE auto blend(Tap tap, Weight weight) {
  const auto first = tap(0);
  auto sum = first;
#pragma GCC unroll 4
  for (int k = 1; k < Taps; ++k) sum += weight(k - 1) * (tap(k) - first);
  return sum;
}

template <int N>
struct Constant {
  static constexpr int value = N;
};

// Calls visit with the number of taps as a constant.
template <class Visit>
GCADE_INLINE auto with_taps(int count, Visit visit) {
  return count == 1 ? visit(Constant<1>{}) : count == 2 ? visit(Constant<2>{}) : visit(Constant<kMaxTaps>{});
}

template <class T, int Taps, bool Contiguous>
bool mix_rows(const RowTaps taps, int64_t step, float low, float high, float* __restrict out, int n) {
  int32_t broken = 0;
#pragma omp simd reduction(| : broken)
  for (int x = 0; x < n; ++x) {
    const auto clipped = [&](int k) {
      const float value = static_cast<float>(static_cast<const T*>(taps.rows[k])[Contiguous ? x : x * step]);
      if (T(0.5) != 0) broken |= value - value != 0;
      return smaller(larger(value, low), high);
    };
    out[x] = blend<Taps>(clipped, [&](int k) { return taps.weights[k]; });
  }
  return !broken;
}

// Calls visit with a value of the sample's type.
template <class Visit>
GCADE_INLINE auto with_type(Sample type, Visit visit) {
  switch (type) {
    case Sample::kUint8:
      return visit(uint8_t{});
    case Sample::kInt16:
      return visit(int16_t{});
    case Sample::kUint16:
      return visit(uint16_t{});
    case Sample::kInt32:
      return visit(int32_t{});
    case Sample::kFloat32:
      return visit(float{});
    default:
      return visit(double{});
  }
}

bool mix_rows(Sample type, const RowTaps& taps, int64_t step, const Ramp& ramp, float* out, int n) {
  return with_type(type, [&](auto sample) {
    return with_taps(taps.count, [&](auto count) {
      using T = decltype(sample);
      constexpr int kTaps = decltype(count)::value;
      return (step == 1 ? mix_rows<T, kTaps, true> : mix_rows<T, kTaps, false>)(taps, step, ramp.intensity[0],
                                                                                ramp.intensity[ramp.knots - 1], out, n);
    });
  });
}

template <class T>
void widen_span(const T* row, int64_t step, int n, Span& span) {
  using Values [[gnu::vector_size(kBytes)]] = T;
  constexpr int kCount = kBytes / sizeof(T);
  // Adding and taking away this much rounds a smaller number to a whole one.
  constexpr T kRounder = static_cast<T>(T(0.5) == 0 ? 0 : sizeof(T) == 4 ? 0x1.8p23 : 0x1.8p52);
  Values low = row[0] - Values{}, high = low, fraction{}, broken{};
  for (int x = 0; x < n; x += kCount) {
    Values v = row[0] - Values{};
    if (step == 1 && n >= kCount) {
      v = load<Values>(row + smaller(x, n - kCount));
    } else {
      for (int k = 0; k < kCount && x + k < n; ++k) v[k] = row[(x + k) * step];
    }
    low = smaller(v, low), high = larger(v, high), broken += v - v;
    fraction = (v + kRounder) - kRounder == v ? fraction : Values{} + 1;
  }
  for (int k = 0; k < kCount; ++k) {
    span = {smaller<double>(span.low, low[k]), larger<double>(span.high, high[k]), span.whole && fraction[k] == 0,
            span.finite && broken[k] == 0};
  }
}

void widen_span(Sample type, const void* row, int64_t step, int n, Span& span) {
  with_type(type, [&](auto sample) { widen_span(static_cast<const decltype(sample)*>(row), step, n, span); });
}

// Reads row[at[i]] for a vector of ascending positions.
GCADE_INLINE Floats pick(const float* row, const int32_t* at) {
#ifdef __AVX2__
  if (at[kLanes - 1] - at[0] < 2 * kLanes) {
    const Ints near = load<Ints>(at) - at[0];
    const Floats first = floats(row + at[0]), second = floats(row + at[0] + kLanes);
#ifdef __AVX512F__
    return _mm512_permutex2var_ps(first, reinterpret_cast<__m512i>(near), second);
#else
    const __m256i lanes = reinterpret_cast<__m256i>(near);
    return near < kLanes ? _mm256_permutevar8x32_ps(first, lanes) : _mm256_permutevar8x32_ps(second, lanes);
#endif
  }
#endif
  Floats values{};
#pragma GCC unroll 16
  for (int lane = 0; lane < kLanes; ++lane) values[lane] = row[at[lane]];
  return values;
}

template <int Taps>
void mix_floats(const RowTaps taps, float* out, int n) {
  for (int x = 0; x < n; x += kLanes) {
    store(out + x, blend<Taps>([&](int k) { return floats(static_cast<const float*>(taps.rows[k]) + x); },
                               [&](int k) { return taps.weights[k]; }));
  }
}

template <int Taps>
void sample_row(const float* row, const ColumnTaps taps, const Ramp& ramp, int16_t* out, int n_out) {
  for (int x = 0; x < n_out; x += kLanes) {
    const Floats value = Taps == 1 ? floats(row + x)
                                   : blend<Taps>([&](int k) { return pick(row + kTapOffsets[k], taps.below + x); },
                                                 [&](int k) { return floats(taps.weights[k] + x); });
    Floats level = splat(ramp.first_level + 0.5f);
    for (int k = 0; k + 1 < ramp.knots; ++k) {
      level += (clamp(value, ramp.intensity[k], ramp.intensity[k + 1]) - ramp.intensity[k]) * ramp.slope[k];
    }
    const HalfShorts packed = __builtin_convertvector(truncate(clamp(level, 0, 8191)), HalfShorts);
    if (x + kLanes <= n_out) {
      store(out + x, packed);
    } else {
      __builtin_memcpy(out + x, &packed, (n_out - x) * sizeof(int16_t));
    }
  }
}

void finish_row(const RowTaps& rows, int n, float* mixed, const ColumnTaps& columns, const Ramp& ramp, int16_t* out,
                int n_out) {
  with_taps(rows.count, [&](auto count) { mix_floats<decltype(count)::value>(rows, mixed, n); });
  mixed[-1] = mixed[0], mixed[n] = mixed[n + 1] = mixed[n - 1];
  with_taps(columns.count, [&](auto count) { sample_row<decltype(count)::value>(mixed, columns, ramp, out, n_out); });
}

// Two voxels side by side in each lane, the left one in the low half.
GCADE_INLINE Ints pairs_at(const int16_t* levels, Ints offsets) {
#if defined(__AVX512F__)
  return reinterpret_cast<Ints>(
      _mm512_mask_i32gather_epi32(__m512i{}, -1, reinterpret_cast<__m512i>(offsets), levels, 2));
#else
  Ints pairs{};
#pragma GCC unroll 16
  for (int lane = 0; lane < kLanes; ++lane) pairs[lane] = load<int32_t>(levels + offsets[lane]);
  return pairs;
#endif
}

void interpolate(const int16_t* levels, const int* shape, const float* origin, float scale, const float* z,
                 const float* y, const float* x, int n, float* out) {
  const float* points[3] = {z, y, x};
  const int row = shape[2], plane = shape[1] * row;
  for (int i = 0; i < n; i += kLanes) {
    Ints offsets{};
    Floats t[3];
    for (int axis = 0; axis < 3; ++axis) {
      const Floats position =
          clamp(origin[axis] + scale * floats(points[axis] + i), 0, static_cast<float>(shape[axis] - 1));
      const Ints below = smaller(truncate(position), Ints{} + (shape[axis] - 2));
      t[axis] = position - to_floats(below);
      offsets = offsets * shape[axis] + below;
    }
    const auto mix = [](Floats a, Floats b, Floats share) { return a + share * (b - a); };
    const auto along_x = [&](int step) {
      const Ints pairs = pairs_at(levels + step, offsets);
      return mix(to_floats(pairs & 0xFFFF), to_floats(pairs >> 16), t[2]);
    };
    store(out + i, mix(mix(along_x(0), along_x(row), t[1]), mix(along_x(plane), along_x(plane + row), t[1]), t[0]));
  }
}

}  // namespace
}  // namespace gcade
