// Standardised coordinates: where each part of a scan lies in a set of atlases, on average (eq. 9).
#pragma once

#include <vector>

#include "register/deformable.h"

namespace gcade::registration {

// Node k of a coordinate field lies at voxel kNodeStep * k - 1/2 of its image: the first on the image's corner, and
// the last beyond its far end.
constexpr int kNodeStep = kPatch;

// `offsets` is a coordinate field of any size: what to add to a point of `image` to get its standardised coordinates.
struct Atlas {
  Grid<int16_t> image;
  Field offsets;
};

// The coordinate field of a scan with the atlases' voxel size, in voxels. There is at least one atlas, and
// `mrf_levels` is from 0 to kPyramidLevels. No values of images or offsets can lead outside an array.
Field standard_coordinates(const Grid<int16_t>& scan, const std::vector<Atlas>& atlases, int mrf_levels, int threads);

}  // namespace gcade::registration
