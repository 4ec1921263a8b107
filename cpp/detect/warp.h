// Altered copies of a prepared volume, for augmentation.
#pragma once

#include "core/view.h"

namespace gcade {

struct Distortion {
  // Source index [z, y, x] = the first three columns times the target index, plus the fourth.
  std::array<std::array<float, 4>, 3> affine;
  float blur = 0;          // The side weight of a three-tap filter on each axis; negative sharpens.
  float noise_levels = 0;  // The standard deviation of added noise, which is slightly correlated, as a scanner's is.
  float gain = 1;
  uint64_t seed = 0;
};

// The source must have at least two voxels along each axis.
void warp(Levels source, const Distortion& distortion, View<Level> target, int threads);

}  // namespace gcade
