// A non-owning, C-contiguous [z, y, x] array.
#pragma once

#include "core/box.h"

namespace gcade {

template <class T>
struct View {
  T* data = nullptr;
  Index shape{};

  Box box() const { return {{0, 0, 0}, shape}; }
  int64_t size() const { return box().voxels(); }
  int64_t offset(int z, int y, int x) const { return (int64_t{z} * shape[1] + y) * shape[2] + x; }
  T& operator()(int z, int y, int x) const { return data[offset(z, y, x)]; }

  Index index_of(int64_t offset) const {
    const int64_t row = offset / shape[2];
    return {static_cast<int>(row / shape[1]), static_cast<int>(row % shape[1]), static_cast<int>(offset % shape[2])};
  }

  // The one border rule: outside the volume, the edge voxel repeats.
  int clamp(int axis, int index) const { return std::clamp(index, 0, shape[axis] - 1); }
};

// Intensities are quantised once, to 13 bits: the most for which a fourth central moment over 33^3 voxels is exact in
// 64-bit integers.
using Level = int16_t;
constexpr int kTopLevel = 8191;
using Levels = View<const Level>;

}  // namespace gcade
