// Cutting boxes out of volumes.
#pragma once

#include <cstring>

#include "core/buffer.h"
#include "core/view.h"
#include "simd/kernels.h"

namespace gcade {

// The patch whose first value is voxel `low`.
template <class T>
Patch<T> patch_at(const T* data, const Index& low, int64_t plane, int64_t row) {
  return {data, -(low[0] * plane + low[1] * row + low[2]), plane, row};
}

inline void copy_rows(const Level* source, int64_t step, float* target, int64_t target_step, int rows, int n) {
  kernels().widen_rows(source, step, target, target_step, rows, n);
}

template <class T>
void copy_rows(const T* source, int64_t step, T* target, int64_t target_step, int rows, int n) {
  for (int r = 0; r < rows; ++r) std::memcpy(target + r * target_step, source + r * step, n * sizeof(T));
}

// Copies `rows` x `width` voxels of slice z, from (y, x) on, repeating the volume's edge where they lie outside it.
template <class Source, class Target>
void cut_plane(View<const Source> volume, int z, int y, int x, int rows, int width, Target* out) {
  // The copied part holds at least the nearest voxel, placed at the plane's edge if the two do not overlap.
  const int top = std::clamp(-y, 0, rows - 1), left = std::clamp(-x, 0, width - 1);
  const int bottom = std::clamp(volume.shape[1] - y, top + 1, rows);
  const int right = std::clamp(volume.shape[2] - x, left + 1, width);
  const Source* corner = &volume(volume.clamp(0, z), volume.clamp(1, y + top), volume.clamp(2, x + left));
  copy_rows(corner, volume.shape[2], out + top * width + left, width, bottom - top, right - left);
  if (z >= 0 && z + 1 < volume.shape[0]) {
    // Callers go on to the next slice, whose short rows the processor would not foresee.
    const auto* next = reinterpret_cast<const char*>(corner + volume.offset(1, 0, 0));
    for (int r = top; r < bottom; ++r, next += volume.shape[2] * sizeof(Source)) {
      for (size_t byte = 0; byte < (right - left) * sizeof(Source) + 63; byte += 64)
        __builtin_prefetch(next + byte, 0, 2);
    }
  }
  if (left > 0 || right < width) {
    for (int r = top; r < bottom; ++r) {
      const Source* from = corner + int64_t{r - top} * volume.shape[2];
      std::fill_n(out + r * width, left, static_cast<Target>(from[0]));
      std::fill_n(out + r * width + right, width - right, static_cast<Target>(from[right - left - 1]));
    }
  }
  copy_rows(out + top * width, 0, out, width, top, width);
  copy_rows(out + (bottom - 1) * width, 0, out + bottom * width, width, rows - bottom, width);
}

// A contiguous copy of a box.
inline Level* cut(Levels volume, const Box& box, Buffer& buffer) {
  Level* out = buffer.reserve<Level>(box.voxels());
  for (int z = 0; z < box.size(0); ++z) {
    cut_plane(volume, box.low[0] + z, box.low[1], box.low[2], box.size(1), box.size(2),
              out + int64_t{z} * box.size(1) * box.size(2));
  }
  return out;
}

template <class T>
Patch<T> contiguous_patch(const T* data, const Box& box) {
  return patch_at(data, box.low, int64_t{box.size(1)} * box.size(2), box.size(2));
}

}  // namespace gcade
