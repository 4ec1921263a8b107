#include "register/pyramid.h"

#include <numeric>
#include <utility>

#include "core/parallel.h"
#include "core/require.h"

namespace gcade::registration {

Grid<int16_t> block_means(Levels levels, int step, int threads) {
  require(step >= 1 && step <= 1 << 15 && levels.size() > 0, "block means need voxels, and a step of 1 to 32768");
  Index block, blocks;
  for (int axis = 0; axis < 3; ++axis) {
    block[axis] = std::min(step, levels.shape[axis]);
    blocks[axis] = levels.shape[axis] / block[axis];
  }
  const int64_t voxels = count_of(block), width = levels.shape[2];
  Grid<int16_t> means(blocks);
  parallel_for(int64_t{blocks[0]} * blocks[1], threads, [&](int64_t row) {
    const int z = static_cast<int>(row / blocks[1]) * block[0], y = static_cast<int>(row % blocks[1]) * block[1];
    std::vector<int32_t> columns(width);
    std::vector<int64_t> sums(blocks[2]);
    for (int dz = 0; dz < block[0]; ++dz) {
      std::fill(columns.begin(), columns.end(), 0);
      for (int dy = 0; dy < block[1]; ++dy) {
        const Level* line = &levels(z + dz, y + dy, 0);
        for (int64_t x = 0; x < width; ++x) columns[x] += line[x];
      }
      for (int64_t x = 0; x < blocks[2]; ++x) {
        const auto first = columns.begin() + x * block[2];
        sums[x] = std::accumulate(first, first + block[2], sums[x]);
      }
    }
    for (int64_t x = 0; x < blocks[2]; ++x)
      means.values[row * blocks[2] + x] = static_cast<int16_t>((sums[x] + voxels / 2) / voxels);
  });
  return means;
}

Pyramid make_pyramid(Image image) {
  Pyramid pyramid;
  pyramid.push_back(std::move(image));
  while (pyramid.size() < kPyramidLevels) {
    const Image& fine = pyramid.back();
    pyramid.push_back(
        tabulate(blocks_over(fine.sides, 2), [&](Index at) { return fine.interpolated(to_fine(to_vec(at), 2)); }));
  }
  return pyramid;
}

}  // namespace gcade::registration
