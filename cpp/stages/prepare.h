// Bringing any scan to the grid and the levels of a model.
#pragma once

#include "core/view.h"
#include "gcade/model.h"
#include "gcade/volume.h"

namespace gcade {

struct Prepared {
  Geometry geometry;
  Index shape;
  std::vector<Level> levels;
};

// Throws std::invalid_argument for a scan that the model cannot suit.
Prepared prepare(const Volume& volume, double voxel_mm, const Intensity& intensity, int threads);

}  // namespace gcade
