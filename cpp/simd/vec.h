// Vectors of the instruction set's own width, on the compiler's vector extensions. Everything is file-local.
#pragma once

#include "simd/kernels.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

#define GCADE_INLINE inline __attribute__((always_inline))

namespace gcade {
namespace {

#if defined(__AVX512F__)
constexpr int kBytes = 64;
#elif defined(__AVX2__)
constexpr int kBytes = 32;
#else
constexpr int kBytes = 16;
#endif
constexpr int kLanes = kBytes / 4;

using Floats = float __attribute__((vector_size(kBytes)));
using Ints = int32_t __attribute__((vector_size(kBytes)));
using Words = uint32_t __attribute__((vector_size(kBytes)));
using Shorts = int16_t __attribute__((vector_size(kBytes)));
using HalfShorts = int16_t __attribute__((vector_size(kBytes / 2)));

template <class V, class T>
GCADE_INLINE V load(const T* from) {
  V v;
  __builtin_memcpy(&v, from, sizeof v);
  return v;
}
template <class V, class T>
GCADE_INLINE void store(T* to, V v) {
  __builtin_memcpy(to, &v, sizeof v);
}

GCADE_INLINE Floats floats(const float* from) { return load<Floats>(from); }
GCADE_INLINE Words words(const uint32_t* from) { return load<Words>(from); }
GCADE_INLINE Floats splat(float value) { return value - Floats{}; }
GCADE_INLINE Floats to_floats(Ints v) { return __builtin_convertvector(v, Floats); }
// Reads the words as signed, which is what a wrapped difference of running sums is.
GCADE_INLINE Floats to_floats(Words v) { return to_floats(reinterpret_cast<Ints>(v)); }
GCADE_INLINE Ints truncate(Floats v) { return __builtin_convertvector(v, Ints); }

GCADE_INLINE Ints lane_numbers() {
  constexpr int32_t kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load<Ints>(kNumbers);
}

// GCC widens a generic vector in two halves; the intrinsics do it in one instruction.
GCADE_INLINE Ints widen(const int16_t* from) {
#if defined(__AVX512F__)
  return reinterpret_cast<Ints>(_mm512_maskz_cvtepi16_epi32(0xFFFF, load<__m256i>(from)));
#elif defined(__AVX2__)
  return reinterpret_cast<Ints>(_mm256_cvtepi16_epi32(load<__m128i>(from)));
#else
  return __builtin_convertvector(load<HalfShorts>(from), Ints);
#endif
}

template <class V>
GCADE_INLINE V larger(V a, V b) {
  return a > b ? a : b;
}
template <class V>
GCADE_INLINE V smaller(V a, V b) {
  return a < b ? a : b;
}
GCADE_INLINE Floats clamp(Floats v, float low, float high) { return smaller(larger(v, splat(low)), splat(high)); }
GCADE_INLINE Floats magnitude(Floats v) { return reinterpret_cast<Floats>(reinterpret_cast<Ints>(v) & 0x7FFFFFFF); }

GCADE_INLINE Floats root(Floats v) {
#if defined(__AVX512F__)
  return _mm512_maskz_sqrt_ps(0xFFFF, v);
#elif defined(__AVX2__)
  return _mm256_sqrt_ps(v);
#elif defined(__SSE2__)
  return _mm_sqrt_ps(v);
#else
  for (int lane = 0; lane < kLanes; ++lane) v[lane] = __builtin_sqrtf(v[lane]);
  return v;
#endif
}

GCADE_INLINE bool any(Words v) {
#if defined(__AVX512F__)
  return _mm512_test_epi32_mask(reinterpret_cast<__m512i>(v), reinterpret_cast<__m512i>(v)) != 0;
#elif defined(__AVX2__)
  return !_mm256_testz_si256(reinterpret_cast<__m256i>(v), reinterpret_cast<__m256i>(v));
#else
  return (v[0] | v[1] | v[2] | v[3]) != 0;
#endif
}

// Horner's rule; coefficients from the constant term up.
template <int N>
GCADE_INLINE Floats polynomial(Floats x, const float (&coefficients)[N]) {
  Floats sum = splat(coefficients[N - 1]);
#pragma GCC unroll 16
  for (int k = N - 2; k >= 0; --k) sum = sum * x + coefficients[k];
  return sum;
}

template <class T>
GCADE_INLINE int64_t offset(const Patch<T>& patch, Run at) {
  return patch.origin + at.z * patch.plane + at.y * patch.row + at.x;
}
template <class T>
GCADE_INLINE const T* address(const Patch<T>& patch, Run at) {
  return patch.data + offset(patch, at);
}

// Calls body(first voxel, place in the outputs) for each vector of each run.
template <class Body>
GCADE_INLINE void for_vectors(Runs runs, Body body) {
  for (int r = 0; r < runs.count; ++r) {
    for (int lane = 0; lane < kRun; lane += kLanes) {
      body(Run{runs.at[r].z, runs.at[r].y, runs.at[r].x + lane}, int64_t{r} * kRun + lane);
    }
  }
}

// Passes each vector of the runs through first(voxel), then second(that), then last(that, place in the outputs). Each
// step goes over a few runs before the next starts: one long chain of roots and divisions would stall the processor.
template <class First, class Second, class Last>
GCADE_INLINE void for_vectors(Runs runs, First first, Second second, Last last) {
  constexpr int kVectors = 16, kRuns = kVectors * kLanes / kRun;
  decltype(first(Run{})) early[kVectors];
  decltype(second(early[0])) late[kVectors];
  for (int r = 0; r < runs.count; r += kRuns) {
    const int count = runs.count - r < kRuns ? runs.count - r : kRuns, n = count * kRun / kLanes;
    for_vectors({runs.at + r, count}, [&](Run at, int64_t i) { early[i / kLanes] = first(at); });
    for (int v = 0; v < n; ++v) late[v] = second(early[v]);
    for (int v = 0; v < n; ++v) last(late[v], int64_t{r} * kRun + v * kLanes);
  }
}

GCADE_INLINE void put(float* out, int64_t at, Floats v) {
  if (out) store(out + at, v);
}

GCADE_INLINE bool wanted(Outputs outputs, int first, int end) {
  for (int kind = first; kind < end; ++kind) {
    if (outputs[kind]) return true;
  }
  return false;
}

}  // namespace
}  // namespace gcade
