// Scored points, and the merging of those on one lesion.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "gcade/volume.h"

namespace gcade {

constexpr size_t kMaxMarks = 100;

struct Mark {
  Point center_mm;
  float score, diameter_mm;
};

// Whether two marks, by number, lie on the same lesion. The first is the better one.
using PartTest = std::function<bool(size_t, size_t)>;

// The best kMaxMarks, best first. Each takes in the lesser marks that touch it or lie within `least_mm`. It keeps its
// score and size, and moves to the group's mean, weighted by the square root of each mark's odds. Marks a little
// further off are dropped if there is an `is_part` and it says so. A `least_mm` of 0 merges only marks at one point.
std::vector<Mark> merge(const std::vector<Mark>& marks, float least_mm, const PartTest& is_part);

// Sizes are learnt as the square root of the diameter in voxels, which evens out their errors.
inline float diameter_of(float root, float voxel_mm) { return std::max(root, 1.f) * std::max(root, 1.f) * voxel_mm; }

}  // namespace gcade
