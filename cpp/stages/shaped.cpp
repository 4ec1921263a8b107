#include "stages/shaped.h"

#include <cmath>

#include "describe/describe.h"
#include "detect/evaluate.h"
#include "stages/geometry.h"

namespace gcade {
namespace {

constexpr float kLargeVox = 10, kBridgeShare = 0.2f;
constexpr int kLinePoints = 32;

int64_t column_of(const char* name) {
  const auto& names = measure_names();
  return std::find(names.begin(), names.end(), name) - names.begin();
}

Level lowest_between(Levels levels, const Point& start_zyx, const Point& end_zyx) {
  Level lowest = kTopLevel;
  for (int k = 0; k < kLinePoints; ++k) {
    Index at;
    for (int axis = 0; axis < 3; ++axis) {
      const double index = start_zyx[axis] + k / (kLinePoints - 1.0) * (end_zyx[axis] - start_zyx[axis]);
      at[axis] = levels.clamp(axis, static_cast<int>(std::lrint(index)));
    }
    lowest = std::min(lowest, levels(at[0], at[1], at[2]));
  }
  return lowest;
}

std::vector<float> with_coordinates(const std::vector<float>& rows, int64_t width, Scan& scan,
                                    const std::vector<int32_t>& peaks, int threads) {
  const auto count = static_cast<int64_t>(peaks.size());
  std::vector<float> coordinates(3 * count), wider;
  sample(scan, Cascade(std::vector<Layer>()), Columns({kImageFeatures, kImageFeatures + 1, kImageFeatures + 2}, 0),
         peaks.data(), count, coordinates.data(), threads);
  for (int64_t i = 0; i < count; ++i) {
    wider.insert(wider.end(), rows.begin() + i * width, rows.begin() + (i + 1) * width);
    wider.insert(wider.end(), coordinates.begin() + 3 * i, coordinates.begin() + 3 * (i + 1));
  }
  return wider;
}

}  // namespace

Measures measure(Scan& scan, const Geometry& geometry, const SparseView& likelihood, const std::vector<int32_t>& peaks,
                 bool placed, int threads) {
  const auto count = static_cast<int64_t>(peaks.size()), width = static_cast<int64_t>(measure_names().size());
  std::vector<float> rows(count * width), centres(3 * count);
  describe(scan.levels, likelihood, peaks.data(), count, rows.data(), centres.data(), threads);
  std::vector<Point> centers_mm;
  for (int64_t i = 0; i < count; ++i) {
    Point index_zyx;
    for (int axis = 0; axis < 3; ++axis) {
      index_zyx[axis] = std::clamp<double>(centres[3 * i + axis], 0, scan.levels.shape[axis] - 1);
    }
    centers_mm.push_back(index_to_world(geometry, index_zyx));
  }
  if (placed) return {with_coordinates(rows, width, scan, peaks, threads), std::move(centers_mm), width + 3};
  return {std::move(rows), std::move(centers_mm), width};
}

PartTest lobe_test(Levels levels, const Geometry& geometry, const std::vector<Mark>& marks, Matrix rows) {
  struct Lobe {
    Point index_zyx;
    float diameter_vox, background, core;
  };
  static const int64_t background = column_of("blob/background"), core = column_of("blob/core");
  require(rows.rows == static_cast<int64_t>(marks.size()) && rows.columns > std::max(background, core),
          "there must be a row of measures for each mark");
  std::vector<Lobe> lobes;
  for (const Mark& mark : marks) {
    const float* row = rows.data + lobes.size() * rows.columns;
    lobes.push_back({world_to_index(geometry, mark.center_mm),
                     mark.diameter_mm / static_cast<float>(geometry.spacing_mm[0]), row[background], row[core]});
  }
  return [levels, lobes = std::move(lobes)](size_t mark, size_t other) {
    const Lobe &a = lobes.at(mark), &b = lobes.at(other);
    const float floor = std::min(a.background, b.background), top = std::min(a.core, b.core);
    return std::max(a.diameter_vox, b.diameter_vox) > kLargeVox &&
           lowest_between(levels, a.index_zyx, b.index_zyx) - floor > kBridgeShare * (top - floor);
  };
}

}  // namespace gcade
