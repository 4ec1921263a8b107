#include "detect/warp.h"

#include "core/buffer.h"
#include "core/parallel.h"
#include "core/portable.h"
#include "core/require.h"
#include "features/separable.h"
#include "simd/kernels.h"

namespace gcade {
namespace {

constexpr int kNoiseSide = 64;

// One cube of unit noise, made once. Each row of a volume takes it from a place that the seed shifts.
const std::vector<float>& noise_cube() {
  static const std::vector<float> cube = [] {
    constexpr int kVoxels = kNoiseSide * kNoiseSide * kNoiseSide;
    std::vector<float> white(kVoxels), smooth(kVoxels);
    for (int i = 0; i < kVoxels; ++i) {
      for (int k = 0; k < 4; ++k) white[i] += portable::uniform(0, 4 * i + k) - 0.5f;
    }
    const Filter filter = Filter::three_taps(0.15f);
    const View<const float> source{white.data(), {kNoiseSide, kNoiseSide, kNoiseSide}};
    filter_box(source, filter, filter, filter, source.box(), smooth.data(), kNoiseSide * kNoiseSide, kNoiseSide);
    double power = 0;
    for (const float value : smooth) power += value * value;
    for (float& value : smooth) value /= static_cast<float>(std::sqrt(power / kVoxels));
    return smooth;
  }();
  return cube;
}

}  // namespace

void warp(Levels source, const Distortion& d, View<Level> target, int threads) {
  require(*std::min_element(source.shape.begin(), source.shape.end()) >= 2 && source.size() <= INT32_MAX,
          "a volume to warp needs two voxels along each axis, and under 2^31 in all");
  const Filter filter = Filter::three_taps(d.blur);
  const std::vector<float>& noise = noise_cube();
  const Tiling tiles(target.box(), {kNoiseSide, kNoiseSide, kNoiseSide});
  parallel_for(tiles.size(), threads, [&](int64_t number) {
    thread_local Buffer point_memory, warped_memory, filtered_memory;
    const Box box = tiles[number], wide = box.grown(1);
    const int area = wide.size(1) * wide.size(2), padded = round_up(area, kRun), nx = wide.size(2);
    float* points = point_memory.reserve<float>(3 * padded);
    float* warped = warped_memory.reserve<float>(wide.voxels());
    std::fill_n(points, 3 * padded, 0.f);
    for (int axis = 0; axis < 3; ++axis) {
      const float per_y = d.affine[axis][1], per_x = d.affine[axis][2];
      for (int y = 0; y < wide.size(1); ++y) {
        for (int x = 0; x < nx; ++x)
          points[axis * padded + y * nx + x] = per_y * (wide.low[1] + y) + per_x * (wide.low[2] + x);
      }
    }
    for (int z = 0; z < wide.size(0); ++z) {
      float origin[3];
      for (int axis = 0; axis < 3; ++axis) origin[axis] = d.affine[axis][0] * (wide.low[0] + z) + d.affine[axis][3];
      kernels().interpolate(source.data, source.shape.data(), origin, 1, points, points + padded, points + 2 * padded,
                            area, warped + z * area);
    }
    const int row = round_up(box.size(2), kRun), n = box.size(2);
    float* filtered = filtered_memory.reserve<float>(box.size(0) * box.size(1) * row);
    filter_box(View<const float>{warped, {wide.size(0), wide.size(1), nx}}, filter, filter, filter,
               {{1, 1, 1}, {1 + box.size(0), 1 + box.size(1), 1 + n}}, filtered, box.size(1) * row, row);
    const uint64_t shift = portable::random_bits(d.seed, number) % (noise.size() - kNoiseSide);
    const float gain = d.gain, amount = d.noise_levels;
    for (int z = 0; z < box.size(0); ++z) {
      for (int y = 0; y < box.size(1); ++y, filtered += row) {
        const float* unit = &noise[(shift + (z * kNoiseSide + y) * kNoiseSide) % (noise.size() - kNoiseSide)];
        Level* out = &target(box.low[0] + z, box.low[1] + y, box.low[2]);
        for (int x = 0; x < n; ++x) {
          const auto level = static_cast<Level>(static_cast<int>(filtered[x] * gain + 0.5f + amount * unit[x]));
          out[x] = std::clamp<Level>(level, 0, kTopLevel);
        }
      }
    }
  });
}

}  // namespace gcade
