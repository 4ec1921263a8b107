// Values in 162 nearly even directions: the vertices of an icosahedron whose faces are split twice.
#pragma once

#include <vector>

#include "describe/tensor.h"
#include "simd/kernels.h"

namespace gcade {

constexpr int kDirections = 162, kPaddedDirections = 176;
using Shell = std::array<float, kPaddedDirections>;

struct Sphere {
  Shell z{}, y{}, x{};  // The padding is zero.
  std::array<int, kDirections> opposite{};
  std::array<std::vector<int>, kDirections> neighbours;

  static const Sphere& get();
  Vector operator[](int k) const { return {z[k], y[k], x[k]}; }
};

// The lowest spherical harmonics of a shell.
struct Harmonics {
  float mean, deviation;
  Vector dipole;      // The mean of value * direction.
  Tensor quadrupole;  // The mean of (value - mean) * direction direction^T.

  explicit Harmonics(const Shell& shell);
};

template <size_t N>
std::array<float, N> percentiles(const Shell& shell, const int (&percents)[N]) {
  int ranks[N];
  for (size_t k = 0; k < N; ++k) ranks[k] = (percents[k] * (kDirections - 1) + 50) / 100;
  std::array<float, N> values;
  kernels().order_statistics(shell.data(), kDirections, ranks, N, values.data());
  return values;
}

// The connected patches of directions whose values exceed a threshold.
struct Patches {
  int count = 0, largest = 0, second = 0;

  Patches(const Shell& shell, float threshold);
};

}  // namespace gcade
