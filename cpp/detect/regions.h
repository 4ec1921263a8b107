// Thresholds on voxel features, and the connected regions of the voxels that pass.
#pragma once

#include "detect/maxima.h"
#include "features/bank.h"

namespace gcade {

// Ascending voxel offsets, and the features of each as values[i * features + k].
struct SparseRows {
  std::vector<int32_t> voxels;
  std::vector<float> values;
};

// The voxels of `region` whose k-th feature is from low[k] to high[k] for every k. A region without data is everywhere.
SparseRows threshold_features(Scan& scan, View<const bool> region, const Selection& selection,
                              const std::vector<float>& low, const std::vector<float>& high, int threads);

// The 6-connected region of each voxel, numbered from 0 in the order of their first voxels. Values are not read.
std::vector<int32_t> label_regions(const SparseView& map);

}  // namespace gcade
