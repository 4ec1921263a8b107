// Integral volumes, and the moments and Haar masks read from them. Sums wrap; their differences are exact.
#pragma once

#include "simd/vec.h"

namespace gcade {
namespace {

// `sums` has the layout of `levels`; its entry at an index sums the voxels strictly below it on every axis.
template <class Sum, int Power>
void integrate(const int16_t* levels, int nz, int ny, int nx, Sum* __restrict sums, Sum* __restrict scratch) {
  const int64_t plane = int64_t{ny} * nx;
  Sum* __restrict area = scratch + plane;
  __builtin_memset(sums, 0, plane * sizeof(Sum));
  for (int z = 1; z < nz; ++z, levels += plane, sums += plane) {
    for (int y = 0; y + 1 < ny; ++y) {
      Sum running = 0;
#pragma GCC unroll 8
      for (int x = 0; x < nx; ++x) {
        scratch[y * nx + x] = running;
        const Sum v = static_cast<uint16_t>(levels[y * nx + x]);
        running += Power == 1 ? v : Power == 2 ? v * v : Power == 3 ? v * v * v : (v * v) * (v * v);
      }
    }
    for (int x = 0; x < nx; ++x) area[x] = sums[plane + x] = 0;
    for (int y = 1; y < ny; ++y) {
#pragma omp simd
      for (int x = 0; x < nx; ++x) {
        area[x] += scratch[(y - 1) * nx + x];
        sums[plane + y * nx + x] = sums[y * nx + x] + area[x];
      }
    }
  }
}

void integrate_first(const int16_t* levels, int nz, int ny, int nx, uint32_t* sums, uint32_t* scratch) {
  integrate<uint32_t, 1>(levels, nz, ny, nx, sums, scratch);
}

void integrate_power(const int16_t* levels, int nz, int ny, int nx, int power, uint64_t* sums, uint64_t* scratch) {
  if (power == 2) integrate<uint64_t, 2>(levels, nz, ny, nx, sums, scratch);
  if (power == 3) integrate<uint64_t, 3>(levels, nz, ny, nx, sums, scratch);
  if (power == 4) integrate<uint64_t, 4>(levels, nz, ny, nx, sums, scratch);
}

// The sums over cubes centred on a run's voxels. An even side reaches one voxel further down than up.
template <class Sum>
GCADE_INLINE void cube_sums(const Patch<Sum>& integral, Run at, int side, Sum* __restrict sums) {
  const Sum* p = address(integral, {at.z - side / 2, at.y - side / 2, at.x - side / 2});
  const int64_t x = side, y = side * integral.row, z = side * integral.plane;
#pragma omp simd
  for (int i = 0; i < kRun; ++i) {
    sums[i] =
        (p[i + z + y + x] - p[i + z + y]) - (p[i + z + x] - p[i + z]) - (p[i + y + x] - p[i + y]) + (p[i + x] - p[i]);
  }
}

// Raw moments cancel in floating point, so the sums are first shifted, exactly, to the integer nearest the mean.
void moments(const Integrals& integrals, int side, Runs runs, Outputs out) {
  const uint32_t n = side * side * side;
  const float share = 1.0f / static_cast<float>(n);
  const bool spread = wanted(out, 1, kMomentKinds), shape = wanted(out, 2, kMomentKinds);
  for (int r = 0; r < runs.count; ++r) {
    uint32_t s1[kRun], centre[kRun];
    uint64_t s2[kRun], s3[kRun], s4[kRun];
    float mean[kRun], m1[kRun], m2[kRun], m3[kRun], m4[kRun];
    cube_sums(integrals.first, runs.at[r], side, s1);
#pragma omp simd
    for (int i = 0; i < kRun; ++i) mean[i] = static_cast<float>(static_cast<int32_t>(s1[i])) * share;
    if (out[0]) __builtin_memcpy(out[0] + r * kRun, mean, sizeof mean);
    if (!spread) continue;
    cube_sums(integrals.second, runs.at[r], side, s2);
#pragma omp simd
    for (int i = 0; i < kRun; ++i) {
      centre[i] = static_cast<int32_t>(mean[i] + 0.5f);
      m1[i] = static_cast<float>(static_cast<int32_t>(s1[i] - n * centre[i])) * share;
      m2[i] =
          static_cast<float>(static_cast<int64_t>(s2[i] - uint64_t{centre[i]} * (2 * s1[i] - n * centre[i]))) * share;
    }
    if (shape) {
      cube_sums(integrals.third, runs.at[r], side, s3);
      cube_sums(integrals.fourth, runs.at[r], side, s4);
#pragma omp simd
      for (int i = 0; i < kRun; ++i) {
        const uint64_t c = centre[i], first = s1[i], nc = n * centre[i];
        const uint64_t t3 = s3[i] - c * (3 * s2[i] - c * (3 * first - nc));
        const uint64_t t4 = s4[i] - c * (4 * s3[i] - c * (6 * s2[i] - c * (4 * first - nc)));
        m3[i] = static_cast<float>(static_cast<int64_t>(t3)) * share;
        m4[i] = static_cast<float>(t4) * share;
      }
    }
    for (int lane = 0; lane < kRun; lane += kLanes) {
      const Floats a = floats(m1 + lane), b = floats(m2 + lane);
      const Floats variance = larger(b - a * a, Floats{}), deviation = root(variance);
      put(out[1], r * kRun + lane, deviation);
      if (!shape) continue;
      const Floats c = floats(m3 + lane), d = floats(m4 + lane), divisor = variance > 0 ? variance : splat(1);
      const Floats skewness = (c - a * (3.0f * b - 2.0f * a * a)) / (divisor * root(divisor));
      const Floats kurtosis = (d - a * (4.0f * c - a * (6.0f * b - 3.0f * a * a))) / (divisor * divisor) - 3.0f;
      put(out[2], r * kRun + lane, skewness);
      put(out[3], r * kRun + lane, variance > 0 ? kurtosis : Floats{});
    }
  }
}

// Each mask gives the mean over its positive part less the mean over its negative part.
void haar(Patch<uint32_t> integral, int side, Runs runs, Outputs out) {
  enum { L, H, W };  // The low and high halves of an axis, which share the centre plane, and the whole.
  const int half = side / 2, cuts[4] = {-half, 0, 1, half + 1}, outer = (side + 1) / 3;
  const int64_t steps[3] = {1, integral.row, integral.plane};
  const float whole = static_cast<float>(side), part = static_cast<float>(half + 1);
  const float per_half = 1 / (part * whole * whole), per_quadrant = 1 / (part * part * whole);
  const float per_octant = 1 / (part * part * part);
  const float per_outer = 1 / (2 * static_cast<float>(outer) * whole * whole);
  const float per_middle = 1 / (static_cast<float>(side - 2 * outer) * whole * whole);
  const auto split = [](const Words(&at_cut)[4], Words& low, Words& high, Words& all) {
    low = at_cut[2] - at_cut[0], high = at_cut[3] - at_cut[1], all = at_cut[3] - at_cut[0];
  };
  for_vectors(runs, [&](Run at, int64_t i) {
    const uint32_t* p = address(integral, at);
    Words planes[3][3][4], s[3][3][3];  // s[x part][y part][z part]
    for (int z = 0; z < 4; ++z) {
      Words rows[3][4];
      for (int y = 0; y < 4; ++y) {
        const uint32_t* row = p + cuts[z] * steps[2] + cuts[y] * steps[1];
        split({words(row + cuts[0]), words(row), words(row + 1), words(row + cuts[3])}, rows[L][y], rows[H][y],
              rows[W][y]);
      }
      for (int x = 0; x < 3; ++x) split(rows[x], planes[x][L][z], planes[x][H][z], planes[x][W][z]);
    }
    for (int x = 0; x < 3; ++x) {
      for (int y = 0; y < 3; ++y) split(planes[x][y], s[x][y][L], s[x][y][H], s[x][y][W]);
    }
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; ++axis) {
      // Parts along this axis and the next, whole along the third.
      const auto sum = [&](int a, int b) { return axis == 0 ? s[a][b][W] : axis == 1 ? s[W][a][b] : s[b][W][a]; };
      put(out[axis], i, to_floats(sum(H, W) - sum(L, W)) * per_half);
      put(out[6 + axis], i, to_floats(sum(H, H) + sum(L, L) - sum(L, H) - sum(H, L)) * (0.5f * per_quadrant));
      put(out[9 + 2 * axis], i, to_floats(sum(H, H) - sum(L, L)) * per_quadrant);
      put(out[10 + 2 * axis], i, to_floats(sum(L, H) - sum(H, L)) * per_quadrant);
      if (!out[3 + axis]) continue;
      const int64_t u = steps[(axis + 1) % 3], v = steps[(axis + 2) % 3];
      const auto below = [&](int cut) {
        const uint32_t* q = p + cut * steps[axis] - half * (u + v);
        return words(q + side * (u + v)) - words(q + side * u) - words(q + side * v) + words(q);
      };
      const Words middle = below(half + 1 - outer) - below(outer - half);
      store(out[3 + axis] + i, to_floats(middle) * per_middle - to_floats(s[W][W][W] - middle) * per_outer);
    }
    put(out[15], i, to_floats(s[H][H][H] - s[L][L][L]) * per_octant);
    put(out[16], i, to_floats(s[L][H][H] - s[H][L][L]) * per_octant);
    put(out[17], i, to_floats(s[H][L][H] - s[L][H][L]) * per_octant);
    put(out[18], i, to_floats(s[H][H][L] - s[L][L][H]) * per_octant);
  });
}

}  // namespace
}  // namespace gcade
