#include "detect/projections.h"

#include <cstring>

#include "core/parallel.h"
#include "core/require.h"

namespace gcade {
namespace {

void copy_patch(Levels levels, const Index& centre, Level* patch) {
  const int first_z = centre[0] - kPatchSide / 2, first_y = centre[1] - kPatchSide / 2;
  const int first_x = centre[2] - kPatchSide / 2;
  const bool whole_rows = first_x >= 0 && first_x + kPatchSide <= levels.shape[2];
  int64_t rows[kPatchSide];
  for (int y = 0; y < kPatchSide; ++y) rows[y] = levels.offset(0, levels.clamp(1, first_y + y), 0);
  for (int z = 0; z < kPatchSide; ++z) {
    const Level* plane = &levels(levels.clamp(0, first_z + z), 0, 0);
    for (int y = 0; y < kPatchSide; ++y, patch += kPatchSide) {
      if (whole_rows) {
        std::memcpy(patch, plane + rows[y] + first_x, kPatchSide * sizeof(Level));
      } else {
        for (int x = 0; x < kPatchSide; ++x) patch[x] = plane[rows[y] + levels.clamp(2, first_x + x)];
      }
    }
  }
}

}  // namespace

void project(Levels levels, const int32_t* voxels, int64_t count, Level* strips, int threads) {
  require(std::all_of(voxels, voxels + count, [size = levels.size()](int32_t v) { return v >= 0 && v < size; }),
          "a voxel is outside the volume");
  constexpr int kVoxelsPerTask = 128;
  const Kernels& simd = kernels();
  parallel_for((count + kVoxelsPerTask - 1) / kVoxelsPerTask, threads, [&](int64_t task) {
    alignas(64) Level patch[kPatchSide * kPatchSide * kPatchSide];
    for (int64_t i = task * kVoxelsPerTask; i < std::min(count, (task + 1) * kVoxelsPerTask); ++i) {
      copy_patch(levels, levels.index_of(voxels[i]), patch);
      simd.project_patch(patch, strips + i * kViews * kPatchSide * kPatchSide);
    }
  });
}

}  // namespace gcade
