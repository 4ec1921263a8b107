#include "stages/atlas.h"

#include <cmath>

#include "register/coordinates.h"

namespace gcade {
namespace {

bool fills(size_t size, const Index& shape, int channels) {
  return *std::min_element(shape.begin(), shape.end()) > 0 &&
         static_cast<double>(size) == 1.0 * channels * shape[0] * shape[1] * shape[2];
}

// The registration works in atlas voxels, on vectors in z, y, x order.
registration::Atlas in_voxels(const Atlas& atlas, float atlas_mm) {
  require(fills(atlas.image.size(), atlas.image_zyx, 1) && fills(atlas.offsets_mm.size(), atlas.offsets_zyx, 3),
          "the arrays of an atlas do not have their stated shapes");
  registration::Atlas result{registration::Grid<int16_t>(atlas.image_zyx), registration::Field(atlas.offsets_zyx)};
  result.image.values = atlas.image;
  const float* mm = atlas.offsets_mm.data();
  for (int64_t i = 0, n = result.offsets.size(); i < n; ++i) {
    result.offsets.values[i] = {mm[2 * n + i] / atlas_mm, mm[n + i] / atlas_mm, mm[i] / atlas_mm};
  }
  return result;
}

}  // namespace

int atlas_block_vox(double voxel_mm) { return static_cast<int>(std::ceil(5 / voxel_mm)); }

CoordinateGrid Coordinates::grid() const {
  if (values_mm.empty()) return {};
  const size_t n = values_mm.size() / 3;
  return {{{&values_mm[0], nodes}, {&values_mm[n], nodes}, {&values_mm[2 * n], nodes}}, -0.5f, step_vox};
}

Coordinates locate(Levels levels, double voxel_mm, int block_vox, const std::vector<Atlas>& atlases, int mrf_levels,
                   int threads) {
  const auto atlas_mm = static_cast<float>(block_vox * voxel_mm);
  std::vector<registration::Atlas> targets;
  for (const Atlas& atlas : atlases) targets.push_back(in_voxels(atlas, atlas_mm));
  const auto field = registration::standard_coordinates(registration::block_means(levels, block_vox, threads), targets,
                                                        mrf_levels, threads);
  Coordinates coordinates{field.sides, {}, static_cast<float>(block_vox * registration::kNodeStep)};
  for (const auto axis : {&registration::Vec::x, &registration::Vec::y, &registration::Vec::z}) {
    for (const registration::Vec& node : field.values) coordinates.values_mm.push_back(node.*axis * atlas_mm);
  }
  return coordinates;
}

}  // namespace gcade
