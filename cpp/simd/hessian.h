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

struct Eigenvalues {
  Floats high, middle, low;
};

// cos(acos(r) / 3) is smooth in sqrt((1 + r) / 2), where this Chebyshev fit is within 3e-8 of it.
GCADE_INLINE Floats cosine_of_third(Floats r) {
  return polynomial(root(0.5f + 0.5f * r), {0.500000026f, 0.577346917f, -0.111038511f, 0.0528414091f, -0.0302353976f,
                                            0.0160472804f, -0.00608934568f, 0.00112763624f});
}

// The trigonometric solution of the characteristic cubic.
GCADE_INLINE Eigenvalues eigenvalues(const Derivatives& d) {
  const Floats trace = d.xx + d.yy + d.zz, mean = trace * (1.0f / 3);
  const Floats a = d.xx - mean, b = d.yy - mean, c = d.zz - mean;
  const Floats variance = (a * a + b * b + c * c + 2.0f * (d.xy * d.xy + d.xz * d.xz + d.yz * d.yz)) * (1.0f / 6);
  const Floats diameter = 2.0f * root(variance);
  const Floats determinant =
      a * (b * c - d.yz * d.yz) - d.xy * (d.xy * c - d.yz * d.xz) + d.xz * (d.xy * d.yz - b * d.xz);
  const Floats r = clamp(determinant / (diameter * variance + 1e-30f), -1, 1);
  const Floats high = mean + diameter * cosine_of_third(r), low = mean - diameter * cosine_of_third(-r);
  return {high, smaller(larger(trace - high - low, low), high), low};
}

// The principal curvatures are mean +- spread, negative on a bright ball.
struct Curvatures {
  Floats mean, gauss, spread, slope;
};

GCADE_INLINE Curvatures curvatures(const Derivatives& d, Floats sigma_vox) {
  const Floats slope = root(d.x * d.x + d.y * d.y + d.z * d.z);
  const Floats inverse = slope * sigma_vox > kFlatLevels ? 1.0f / larger(slope, splat(1e-10f)) : Floats{};
  const Floats x = d.x * inverse, y = d.y * inverse, z = d.z * inverse;
  const Floats xx = x * x, yy = y * y, zz = z * z, xy = 2.0f * x * y, xz = 2.0f * x * z, yz = 2.0f * y * z;
  const Floats along = xx * d.xx + yy * d.yy + zz * d.zz + xy * d.xy + xz * d.xz + yz * d.yz;
  const Floats adjugate = xx * (d.yy * d.zz - d.yz * d.yz) + yy * (d.xx * d.zz - d.xz * d.xz) +
                          zz * (d.xx * d.yy - d.xy * d.xy) + xy * (d.xz * d.yz - d.xy * d.zz) +
                          xz * (d.xy * d.yz - d.xz * d.yy) + yz * (d.xy * d.xz - d.yz * d.xx);
  const Floats mean = 0.5f * (d.xx + d.yy + d.zz - along) * inverse, gauss = adjugate * inverse * inverse;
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
    for_vectors(runs, [&](Run at, int64_t i) {
      const Eigenvalues e = eigenvalues(differentiate(smooth, at));
      put(out[0], i, e.high * norm);
      put(out[1], i, e.middle * norm);
      put(out[2], i, e.low * norm);
    });
  }
  if (wanted(out, 3, kHessianKinds)) {
    for_vectors(runs, [&](Run at, int64_t i) {
      const Curvatures k = curvatures(differentiate(smooth, at), splat(sigma_vox));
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
    const Curvatures k = curvatures(best, sigma);
    const Eigenvalues e = eigenvalues(best);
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
