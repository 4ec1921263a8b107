// Standardised coordinates, interpolated from the scan's coarse grid of them.
#include "features/families.h"

namespace gcade {

void standard_coordinates(Block& block, int, Runs runs, Outputs out) {
  const CoordinateGrid& grid = block.scan().coordinates;
  struct Between {
    int low, high;
    float share;
  };
  const auto locate = [&](int axis, int voxel) {
    const int last = grid.axes[0].shape[axis] - 1;
    const float node =
        std::clamp((static_cast<float>(voxel) - grid.first_vox) / grid.step_vox, 0.f, static_cast<float>(last));
    const int low = static_cast<int>(node);
    return Between{low, std::min(low + 1, last), node - static_cast<float>(low)};
  };
  const auto mix = [](const Between& at, auto value) {
    return value(at.low) + at.share * (value(at.high) - value(at.low));
  };
  std::vector<Between> along_x;
  for (int x = block.box().low[2]; x < block.box().high[2]; ++x) along_x.push_back(locate(2, x));
  for (int r = 0; r < runs.count; ++r) {
    const Between z = locate(0, runs.at[r].z), y = locate(1, runs.at[r].y);
    const Between* x = &along_x[runs.at[r].x - block.box().low[2]];
    for (int kind = 0; kind < 3; ++kind) {
      if (!out[kind]) continue;
      const auto at_node = [&](int node) {
        return mix(z, [&](int k) { return mix(y, [&](int j) { return grid.axes[kind](k, j, node); }); });
      };
      float left = 0, right = 0;
      for (int lane = 0; lane < kRun; ++lane) {
        if (lane == 0 || x[lane].low != x[lane - 1].low) left = at_node(x[lane].low), right = at_node(x[lane].high);
        out[kind][r * kRun + lane] = left + x[lane].share * (right - left);
      }
    }
  }
}

}  // namespace gcade
