// A prepared volume, with what is computed once for the whole of it.
#pragma once

#include <limits>

#include "core/require.h"
#include "features/pyramid.h"

namespace gcade {

// Standardised x, y and z at the voxel indices first_vox + k * step_vox along each axis.
struct CoordinateGrid {
  View<const float> axes[3];
  float first_vox = 0, step_vox = 1;
};

// Borrows the levels, which lie in 0..kTopLevel on isotropic voxels, and the coordinates.
struct Scan {
  static constexpr int64_t kMaxVoxels = std::numeric_limits<int32_t>::max();

  explicit Scan(Levels volume, const CoordinateGrid& grid = {}) : levels(volume), coordinates(grid), pyramid(volume) {
    require(levels.size() > 0 && levels.size() <= kMaxVoxels, "a volume must have from 1 to 2^31 - 1 voxels");
  }

  const Levels levels;
  const CoordinateGrid coordinates;
  Pyramid pyramid;
};

}  // namespace gcade
