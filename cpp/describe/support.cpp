// Measures of the voxel likelihood round one of its peaks.
#include "describe/blob.h"

namespace gcade {

Vector measure_support(const SparseView& likelihood, const Index& peak, Record& record) {
  constexpr int kRadii[] = {1, 2, 4, 8}, kReach = 8;
  const View<float> grid{nullptr, likelihood.shape};
  const int32_t* const end = likelihood.voxels + likelihood.size;
  Cloud clouds[4];
  float highest[4] = {}, counts[4] = {};
  for (int z = grid.clamp(0, peak[0] - kReach); z <= grid.clamp(0, peak[0] + kReach); ++z) {
    const int32_t* at = likelihood.voxels;
    for (int y = grid.clamp(1, peak[1] - kReach); y <= grid.clamp(1, peak[1] + kReach); ++y) {
      const int64_t row = grid.offset(z, y, 0), first = row + grid.clamp(2, peak[2] - kReach);
      // A row's first voxel is seldom far from where the last row ended.
      const int32_t* limit = end - at > 32 && at[32] >= first ? at + 32 : end;
      for (at = std::lower_bound(at, limit, first); at != end && *at <= row + grid.clamp(2, peak[2] + kReach); ++at) {
        const Vector offset{static_cast<float>(z - peak[0]), static_cast<float>(y - peak[1]),
                            static_cast<float>(*at - row - peak[2])};
        const float value = likelihood.values[at - likelihood.voxels], distance = offset.length();
        bool outermost = true;
        for (int k = 0; k < 4; ++k) {
          if (distance > kRadii[k] + 0.5f) continue;
          clouds[k].add(offset, value);
          counts[k] += 1;
          if (outermost) highest[k] = std::max(highest[k], value);
          outermost = false;
        }
      }
    }
  }
  for (int k = 0; k < 4; ++k) {
    record.begin("likelihood", kRadii[k]);
    record.add("sum", clouds[k].mass);
    record.add("highest", highest[k]);
    if (k == 0) continue;
    record.add("share-inside", clouds[k - 1].mass / (clouds[k].mass + 1e-12f));
    record.add("voxels", counts[k]);
    record.add_shape(clouds[k], 1, 1 / 12.f);
  }
  return Vector{static_cast<float>(peak[0]), static_cast<float>(peak[1]), static_cast<float>(peak[2])} +
         clouds[1].mean();
}

}  // namespace gcade
