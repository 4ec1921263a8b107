// Smoothing and local maxima of a likelihood that exists only at some voxels.
#pragma once

#include <vector>

#include "core/view.h"

namespace gcade {

// Values at ascending offsets into a volume of this shape.
struct SparseView {
  Index shape;
  const int32_t* voxels;
  const float* values;
  int64_t size;

  // Throws unless the offsets ascend within the volume.
  void check() const;
  Index index_of(int64_t position) const { return View<float>{nullptr, shape}.index_of(voxels[position]); }
};

// The [1 2 1] / 4 filter along each axis, at the same voxels; absent voxels count as 0.
std::vector<float> smooth(const SparseView& map, int threads);

// The ascending positions in `map` of the voxels that none of their 26 neighbours exceeds. A plateau that has no
// higher neighbour gives one: its voxel nearest its centroid.
std::vector<int32_t> local_maxima(const SparseView& map, int threads);

}  // namespace gcade
