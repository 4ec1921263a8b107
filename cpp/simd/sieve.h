// Packing the living voxels of runs together, and spreading their scores out again.
#pragma once

#include "simd/vec.h"

namespace gcade {
namespace {

void pack(float* values, int64_t stride, int columns, const uint16_t* alive, int runs) {
#ifdef __AVX512F__
  for (int c = 0; c < columns; ++c, values += stride) {
    float* next = values;
    for (int r = 0; r < runs; next += __builtin_popcount(alive[r++])) {
      store(next, _mm512_maskz_compress_ps(alive[r], floats(values + r * kRun)));
    }
  }
#else
  uint16_t places[kMostPackedRuns * kRun];
  int n = 0;
  for (int r = 0; r < runs; ++r) {
    for (unsigned bits = alive[r]; bits; bits &= bits - 1) places[n++] = r * kRun + __builtin_ctz(bits);
  }
  for (int c = 0; c < columns; ++c, values += stride) {
    for (int i = 0; i < n; ++i) values[i] = values[places[i]];
  }
#endif
}

GCADE_INLINE unsigned lanes_at_least(Floats v, float threshold) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(v, splat(threshold), _CMP_GE_OQ);
#elif defined(__AVX2__)
  return _mm256_movemask_ps(reinterpret_cast<__m256>(v >= threshold));
#elif defined(__SSE2__)
  return _mm_movemask_ps(reinterpret_cast<__m128>(v >= threshold));
#else
  const Ints bits = (v >= threshold) & Ints{1, 2, 4, 8};
  return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

void keep(const float* scores, const uint16_t* present, float threshold, float lowest, uint16_t* alive,
          const int* places, int runs, float* spread) {
  for (int r = 0; r < runs; scores += __builtin_popcount(present[r++])) {
    float* out = spread + int64_t{places[r]} * kRun;
#ifdef __AVX512F__
    const Floats these = _mm512_maskz_expand_ps(present[r], floats(scores));
    store(out, _mm512_mask_mov_ps(splat(lowest), alive[r], these));
    alive[r] &= lanes_at_least(these, threshold);
#else
    unsigned passed = 0;
    if (alive[r] == 0xFFFF) {
      for (int lane = 0; lane < kRun; lane += kLanes) {
        store(out + lane, floats(scores + lane));
        passed |= lanes_at_least(floats(scores + lane), threshold) << lane;
      }
    } else {
      for (int lane = 0; lane < kRun; lane += kLanes) store(out + lane, splat(lowest));
      const float* next = scores;
      for (unsigned bits = alive[r] ? present[r] : 0; bits; bits &= bits - 1, ++next) {
        const int lane = __builtin_ctz(bits);
        out[lane] = alive[r] >> lane & 1 ? *next : lowest;
        passed |= static_cast<unsigned>(*next >= threshold) << lane;
      }
    }
    alive[r] &= passed;
#endif
  }
}

}  // namespace
}  // namespace gcade
