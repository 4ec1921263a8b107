// The nine maximum intensity projections of a cube. Maxima run across rows, never along one, so the cube is turned.
#pragma once

#include "simd/vec.h"

namespace gcade {
namespace {

// A row of the cube, or half of one where vectors are shorter.
constexpr int kPiece = kBytes < 32 ? 8 : 16, kFace = kPatchSide * kPatchSide;
using Piece = int16_t __attribute__((vector_size(2 * kPiece)));

// Within each eight lanes, alternates the first four of a and b into `low` and the last four into `high`.
GCADE_INLINE void interleave(Piece a, Piece b, Piece& low, Piece& high) {
#ifdef __AVX2__
  low = reinterpret_cast<Piece>(_mm256_unpacklo_epi16(reinterpret_cast<__m256i>(a), reinterpret_cast<__m256i>(b)));
  high = reinterpret_cast<Piece>(_mm256_unpackhi_epi16(reinterpret_cast<__m256i>(a), reinterpret_cast<__m256i>(b)));
#else
  low = Piece{a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3]};
  high = Piece{a[4], b[4], a[5], b[5], a[6], b[6], a[7], b[7]};
#endif
}

// turned[b][c][a] = cube[a][b][c]. Three perfect shuffles transpose eight by eight.
void turn(const int16_t* cube, int16_t* turned) {
  for (int at = 0; at < kFace; at += kPiece) {
    for (int a = 0; a < kPatchSide; a += 8) {
      Piece v[4][8];
#pragma GCC unroll 8
      for (int k = 0; k < 8; ++k) v[0][k] = load<Piece>(cube + (a + k) * kFace + at);
#pragma GCC unroll 12
      for (int i = 0; i < 12; ++i) {
        const int pass = i / 4, k = i % 4;
        interleave(v[pass][k], v[pass][k + 4], v[pass + 1][2 * k], v[pass + 1][2 * k + 1]);
      }
#pragma GCC unroll 16
      for (int k = 0; k < kPiece; ++k) {
        const Piece column = v[3][k % 8];
        __builtin_memcpy(turned + (at + k) * kPatchSide + a, reinterpret_cast<const char*>(&column) + k / 8 * 16, 16);
      }
    }
  }
}

// view[row][c] = the largest cube[a][b][c] for which (A * a + B * b) / |(A, B)|, counted from the centre, is nearest to
// that row. The loops unroll completely, so every row is a constant.
template <int A, int B>
void project_view(const int16_t* cube, int16_t* view) {
  constexpr int kCentre = kPatchSide / 2;
  constexpr int16_t kLowest = INT16_MIN;
  constexpr float kScale = A * B == 0 ? 1 : 0.70710678f;
  for (int c = 0; c < kPatchSide; c += kPiece) {
    Piece best[kPatchSide];
#pragma GCC unroll 16
    for (int row = 0; row < kPatchSide; ++row) best[row] = Piece{} + kLowest;
#pragma GCC unroll 256
    for (int i = 0; i < kFace; ++i) {
      const float row = kCentre + 0.5f + kScale * (A * (i / kPatchSide - kCentre) + B * (i % kPatchSide - kCentre));
      if (row < 0 || row >= kPatchSide) continue;
      Piece& pixels = best[static_cast<int>(row)];
      pixels = larger(pixels, load<Piece>(cube + i * kPatchSide + c));
    }
#pragma GCC unroll 16
    for (int row = 0; row < kPatchSide; ++row) store(view + row * kViews * kPatchSide + c, best[row]);
  }
}

void project_patch(const int16_t* cube, int16_t* strip) {
  alignas(64) int16_t turned[2][kPatchSide * kFace];
  for (int axis = 0; axis < 3; ++axis) {
    project_view<0, 1>(cube, strip + axis * kPatchSide);
    project_view<1, -1>(cube, strip + (3 + 2 * axis) * kPatchSide);
    project_view<1, 1>(cube, strip + (4 + 2 * axis) * kPatchSide);
    if (axis < 2) turn(cube, turned[axis]), cube = turned[axis];
  }
}

}  // namespace
}  // namespace gcade
