// Feature maps of a whole volume.
#pragma once

#include "features/bank.h"

namespace gcade {

// Level k stands for the intensity first + k * step.
struct LevelScale {
  float first = 0, step = 1;
};

// Writes the features of a box of the volume to out[feature][z][y][x], in the intensities' units.
void compute_maps(Scan& scan, const Selection& selection, const Box& part, LevelScale scale, float* out, int threads);

}  // namespace gcade
