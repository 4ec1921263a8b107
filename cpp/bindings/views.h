// NumPy arrays as the core's tables and sparse maps.
#pragma once

#include "bindings/arrays.h"
#include "boost/table.h"
#include "detect/maxima.h"

namespace gcade {

inline Matrix matrix_of(const Array<float>& rows) {
  require(rows.ndim() == 2, "rows must have two axes");
  return {rows.data(), rows.shape(0), rows.shape(1)};
}

inline SparseView sparse(const Index& shape, const Array<int32_t>& voxels, const Array<float>& values) {
  require(voxels.size() == values.size(), "there must be one value per voxel");
  return {shape, voxels.data(), values.data(), voxels.size()};
}

}  // namespace gcade
