// Maximum intensity projections of the patch round a voxel (Nakao et al. 2018).
#pragma once

#include "core/view.h"
#include "simd/kernels.h"

namespace gcade {

// Writes a strip [kPatchSide][kViews * kPatchSide] for each voxel, from the cube in which it has index (8, 8, 8) and
// from nothing else. The views, each with the voxel at pixel (8, 8):
//
//   view     0  1  2  3      4      5      6      7      8
//   rows     y  x  z  z - y  z + y  y - x  y + x  x - z  x + z
//   columns  x  z  y  x      x      z      z      y      y
//
// In a diagonal view a voxel falls in the row nearest to that sum or difference over sqrt(2), so pixels stay square.
void project(Levels levels, const int32_t* voxels, int64_t count, Level* strips, int threads);

}  // namespace gcade
