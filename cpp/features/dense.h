// Feature maps of a whole volume.
#pragma once

#include "features/bank.h"

namespace gcade {

// Level k stands for the intensity first + k * step.
struct LevelScale {
  float first = 0, step = 1;
};

// Writes the features of slices first_z <= z < end_z to out[feature][z - first_z][y][x], in the intensities' units.
void compute_maps(Scan& scan, const Selection& selection, int first_z, int end_z, LevelScale scale, float* out,
                  int threads);

}  // namespace gcade
