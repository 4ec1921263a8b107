// Coarse versions of an image.
#pragma once

#include <vector>

#include "core/view.h"
#include "register/grid.h"

namespace gcade::registration {

// The rounded means of whole blocks of step^3 voxels. What is left over at the far end of an
// axis is dropped, unless the axis is shorter than one block. `step` is from 1 to 2^15.
Grid<int16_t> block_means(Levels levels, int step, int threads);

// Level k is 2^k times coarser than `image`. There are always kPyramidLevels.
using Pyramid = std::vector<Image>;
constexpr int kPyramidLevels = 8;
Pyramid make_pyramid(Image image);

inline float factor_of(int level) { return static_cast<float>(1 << level); }

}  // namespace gcade::registration
