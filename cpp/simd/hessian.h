// Eigenvalues and iso-surface curvatures from central differences of a smoothed volume.
#pragma once

#include "simd/vec.h"

namespace gcade {
namespace {

// Below this change in levels over one sigma, the iso-surface is rounding noise and counts as flat.
constexpr float kFlatLevels = 0.01f;

struct Derivatives {
  Floats x, y, z, xx, yy, zz, xy, xz, yz;
};

GCADE_INLINE Derivatives differentiate(const Patch<float>& smooth, Run at) {
  const float* p = address(smooth, at);
  const int64_t y = smooth.row, z = smooth.plane;
  const Floats centre = floats(p);
  const auto first = [&](int64_t s) { return 0.5f * (floats(p + s) - floats(p - s)); };
  const auto second = [&](int64_t s) { return (floats(p + s) - centre) + (floats(p - s) - centre); };
  const auto mixed = [&](int64_t s, int64_t t) {
    return 0.25f * ((floats(p + s + t) - floats(p + s - t)) - (floats(p - s + t) - floats(p - s - t)));
  };
  return {first(1), first(y), first(z), second(1), second(y), second(z), mixed(1, y), mixed(1, z), mixed(y, z)};
}

// The trigonometric solution of the characteristic cubic, in three steps.
struct Invariants {
  Floats mean, variance, determinant;  // Of the eigenvalues; the determinant is that of the matrix less its mean.
};
struct Angles {
  Floats mean, diameter, high, low;  // The cosines of half the angles whose thirds give the outer eigenvalues.
};
struct Eigenvalues {
  Floats high, middle, low;
};

GCADE_INLINE Invariants invariants(const Derivatives& d) {
  const Floats mean = (d.xx + d.yy + d.zz) * (1.0f / 3), a = d.xx - mean, b = d.yy - mean, c = d.zz - mean;
  return {mean, (a * a + b * b + c * c + 2.0f * (d.xy * d.xy + d.xz * d.xz + d.yz * d.yz)) * (1.0f / 6),
          a * (b * c - d.yz * d.yz) - d.xy * (d.xy * c - d.yz * d.xz) + d.xz * (d.xy * d.yz - b * d.xz)};
}

GCADE_INLINE Angles angles(const Invariants& m) {
  const Floats diameter = 2.0f * root(m.variance);
  const Floats half = 0.5f * clamp(m.determinant / (diameter * m.variance + 1e-30f), -1, 1);
  return {m.mean, diameter, root(0.5f + half), root(0.5f - half)};
}

// cos(2 acos(t) / 3), by a Chebyshev fit that is within 3e-8 of it on [0, 1].
GCADE_INLINE Floats cosine_of_two_thirds(Floats t) {
  return polynomial(t, {0.500000026f, 0.577346917f, -0.111038511f, 0.0528414091f, -0.0302353976f, 0.0160472804f,
                        -0.00608934568f, 0.00112763624f});
}

GCADE_INLINE Eigenvalues eigenvalues(const Angles& a) {
  const Floats up = a.diameter * cosine_of_two_thirds(a.high), down = a.diameter * cosine_of_two_thirds(a.low);
  return {a.mean + up, a.mean + smaller(larger(down - up, -down), up), a.mean - down};
}

// The principal curvatures are mean +- spread, negative on a bright ball.
struct Curvatures {
  Floats mean, gauss, spread, slope;
};

// The squared gradient, and the trace and determinant of the Hessian in the tangent plane, each times that.
struct Surface {
  Floats steepness, trace, determinant;
};

GCADE_INLINE Surface surface(const Derivatives& d) {
  const Floats xx = d.x * d.x, yy = d.y * d.y, zz = d.z * d.z, xy = d.x * d.y, xz = d.x * d.z, yz = d.y * d.z;
  return {xx + yy + zz,
          xx * (d.yy + d.zz) + yy * (d.xx + d.zz) + zz * (d.xx + d.yy) - 2.0f * (xy * d.xy + xz * d.xz + yz * d.yz),
          xx * (d.yy * d.zz - d.yz * d.yz) + yy * (d.xx * d.zz - d.xz * d.xz) + zz * (d.xx * d.yy - d.xy * d.xy) +
              2.0f * (xy * (d.xz * d.yz - d.xy * d.zz) + xz * (d.xy * d.yz - d.xz * d.yy) +
                      yz * (d.xy * d.xz - d.yz * d.xx))};
}

GCADE_INLINE Curvatures curvatures(const Surface& s, Floats sigma_vox) {
  const Floats slope = root(s.steepness);
  const Floats inverse = slope * sigma_vox > kFlatLevels ? 1.0f / larger(s.steepness, splat(1e-12f)) : Floats{};
  const Floats mean = 0.5f * s.trace * inverse * inverse * slope, gauss = s.determinant * inverse * inverse;
  return {mean, gauss, root(larger(mean * mean - gauss, Floats{})), slope};
}

// 1/2 - atan(mean / spread) / pi, with atan(t) / pi fitted on [0, 1] to 3e-7.
GCADE_INLINE Floats shape_index(const Curvatures& k) {
  const Floats rise = magnitude(k.mean), t = smaller(rise, k.spread) / (larger(rise, k.spread) + 1e-30f);
  const Floats turn = t * polynomial(t * t, {0.31830964f, -0.106078928f, 0.0632546688f, -0.0428058808f, 0.0264599718f,
                                             -0.0115738846f, 0.00243454667f});
  const Floats angle = rise > k.spread ? 0.5f - turn : turn;
  return k.mean < 0 ? 0.5f + angle : 0.5f - angle;
}

void hessian(Patch<float> smooth, float sigma_vox, Runs runs, Outputs out) {
  const float norm = sigma_vox * sigma_vox;
  if (wanted(out, 0, 3)) {
    const auto first = [&](Run at) { return invariants(differentiate(smooth, at)); };
    for_vectors(runs, first, angles, [&](const Angles& a, int64_t i) {
      const Eigenvalues e = eigenvalues(a);
      put(out[0], i, e.high * norm);
      put(out[1], i, e.middle * norm);
      put(out[2], i, e.low * norm);
    });
  }
  if (wanted(out, 3, kHessianKinds)) {
    const auto first = [&](Run at) { return surface(differentiate(smooth, at)); };
    const auto second = [&](const Surface& s) { return curvatures(s, splat(sigma_vox)); };
    for_vectors(runs, first, second, [&](const Curvatures& k, int64_t i) {
      put(out[3], i, k.mean);
      put(out[4], i, k.gauss);
      if (out[5]) store(out[5] + i, shape_index(k));
      if (out[6]) store(out[6] + i, root(0.5f * (k.mean * k.mean + k.spread * k.spread)));
      put(out[7], i, k.mean + k.spread);
      put(out[8], i, k.mean - k.spread);
    });
  }
}

void optimum_scale(const Patch<float>* smooth, Runs runs, Outputs out) {
  for_vectors(runs, [&](Run at, int64_t i) {
    Derivatives best{};
    Floats sigma{}, strongest = splat(-1);
    for (int s = 1; s <= kOptimumScales; ++s) {
      const Derivatives d = differentiate(smooth[s - 1], at);
      const Floats laplacian = magnitude(d.xx + d.yy + d.zz) * static_cast<float>(s * s);
      const auto pick = [&](Floats next, Floats so_far) { return laplacian > strongest ? next : so_far; };
      best = {pick(d.x, best.x),   pick(d.y, best.y),   pick(d.z, best.z),   pick(d.xx, best.xx), pick(d.yy, best.yy),
              pick(d.zz, best.zz), pick(d.xy, best.xy), pick(d.xz, best.xz), pick(d.yz, best.yz)};
      sigma = pick(splat(static_cast<float>(s)), sigma);
      strongest = larger(laplacian, strongest);
    }
    const Curvatures k = curvatures(surface(best), sigma);
    const Eigenvalues e = eigenvalues(angles(invariants(best)));
    const Floats k1 = k.mean + k.spread, k2 = k.mean - k.spread, norm = sigma * sigma;
    const auto curved = magnitude(k2) > 1e-6f;
    put(out[0], i, sigma);
    put(out[1], i, k1);
    put(out[2], i, k2);
    put(out[3], i, curved ? k1 / (curved ? k2 : splat(1)) : Floats{});
    put(out[4], i, k.slope * sigma);
    put(out[5], i, norm * larger(-e.high, Floats{}));
    put(out[6], i, norm * larger(-e.low - magnitude(e.middle), Floats{}));
    put(out[7], i, norm * larger(-e.middle - magnitude(e.high), Floats{}));
  });
}

}  // namespace
}  // namespace gcade
