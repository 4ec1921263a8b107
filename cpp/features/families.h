// The feature families. Each function computes a group: the kinds of one family at one size, on runs of a block.
#pragma once

#include "features/block.h"

namespace gcade {

using GroupFunction = void(Block&, int size, Runs, Outputs);

// gaussians.cpp
GroupFunction difference_of_gaussians, hessian_measures, optimum_scale;
int gaussian_slot(int sigma_vox);

// morphology.cpp
GroupFunction top_hat, bottom_hat;

// windows.cpp
GroupFunction scaled_value, window_statistics, haar_masks;
int integral_slot(int side, int power);

// haralick.cpp
GroupFunction haralick_measures;

// coordinates.cpp
GroupFunction standard_coordinates;

}  // namespace gcade
