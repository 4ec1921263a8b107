#include "register/affine.h"

#include <cmath>

namespace gcade::registration {
namespace {

constexpr int64_t kSearchVoxels = 6000;  // the search costs the product of the two images' sizes
constexpr double kLeastOverlap = 0.5;    // of the most that the two images can share
constexpr int64_t kSamples = 4000;
constexpr int kIterations = 8;
constexpr float kOutlier = 20;       // differences well beyond this count by their size, not by its square
constexpr double kStiffness = 2000;  // the cost of a strain of 1, in squared intensity at each sample
constexpr double kDamping = 2;

// The correlation of the scan with the atlas where they overlap, when voxel `at` of the one lies on `at + shift`.
double correlation(const Image& scan, const Image& atlas, Index shift, Index first, Index overlap) {
  double a = 0, b = 0, aa = 0, bb = 0, ab = 0;
  for_each_index(overlap, [&](Index at) {
    for (int axis = 0; axis < 3; ++axis) at[axis] += first[axis];
    const double ours = scan[at], theirs = atlas[{at[0] + shift[0], at[1] + shift[1], at[2] + shift[2]}];
    a += ours, b += theirs, aa += ours * ours, bb += theirs * theirs, ab += ours * theirs;
  });
  const auto n = static_cast<double>(count_of(overlap));
  return (ab - a * b / n) / std::sqrt((aa - a * a / n + n) * (bb - b * b / n + n));
}

// The best whole-voxel translation, or `fallback` where the images do not correlate at any.
Vec search_translation(const Image& scan, const Image& atlas, Vec fallback) {
  Index shifts;
  for (int axis = 0; axis < 3; ++axis) shifts[axis] = scan.sides[axis] + atlas.sides[axis] - 1;
  double best_score = 0.01;
  Vec best = fallback;
  for_each_index(shifts, [&](Index shift) {
    Index first, overlap;
    double share = 1;
    for (int axis = 0; axis < 3; ++axis) {
      shift[axis] -= scan.sides[axis] - 1;
      first[axis] = std::max(-shift[axis], 0);
      overlap[axis] = std::min(scan.sides[axis], atlas.sides[axis] - shift[axis]) - first[axis];
      share *= static_cast<double>(overlap[axis]) / static_cast<double>(std::min(scan.sides[axis], atlas.sides[axis]));
    }
    if (share < kLeastOverlap) return;
    // A small overlap correlates by chance more easily, so it is discounted a little.
    const double score = correlation(scan, atlas, shift, first, overlap) * (3 + share) / 4;
    if (score > best_score) best_score = score, best = to_vec(shift);
  });
  return best;
}

// Twelve normal equations, each with its right-hand side last. Only the upper triangle is used.
constexpr int kUnknowns = 12;
using Equations = std::array<std::array<double, kUnknowns + 1>, kUnknowns>;

// Gaussian elimination, which needs no pivoting as the matrix is positive definite.
std::array<double, kUnknowns> solve(Equations rows) {
  for (int i = 0; i < kUnknowns; ++i)
    for (int j = i + 1; j < kUnknowns; ++j)
      for (int k = j; k <= kUnknowns; ++k) rows[j][k] -= rows[i][j] / rows[i][i] * rows[i][k];
  std::array<double, kUnknowns> solution{};
  for (int i = kUnknowns - 1; i >= 0; --i) {
    for (int j = i + 1; j < kUnknowns; ++j) rows[i][kUnknowns] -= rows[i][j] * solution[j];
    solution[i] = rows[i][kUnknowns] / rows[i][i];
  }
  return solution;
}

// One damped Gauss-Newton step on the robust difference between two pyramid levels, `factor` times coarser than
// the voxels that `affine` maps.
void refine(const Image& scan, const Image& atlas, float factor, Affine& affine) {
  int stride = 1;
  while (count_of(blocks_over(scan.sides, stride)) > kSamples) ++stride;
  Equations rows{};
  double samples = 1;
  for_each_index(blocks_over(scan.sides, stride), [&](Index at) {
    for (auto& index : at) index *= stride;
    const Vec point = to_fine(to_vec(at), factor), target = to_coarse(affine(point), factor);
    if (!atlas.holds(target)) return;
    const auto slope = [&](Vec half) {
      return (atlas.interpolated(target + half) - atlas.interpolated(target - half)) / factor;
    };
    const std::array<float, 3> gradient{slope({0.5f, 0, 0}), slope({0, 0.5f, 0}), slope({0, 0, 0.5f})};
    const float difference = scan[at] - atlas.interpolated(target);
    const double trust = 1 / std::sqrt(1 + difference * difference / (kOutlier * kOutlier));
    const auto weights = affine.weights(point);
    std::array<double, kUnknowns + 1> row;
    for (int i = 0; i < kUnknowns; ++i) row[i] = weights[i / 3] * gradient[i % 3];
    row[kUnknowns] = difference;
    for (int i = 0; i < kUnknowns; ++i)
      for (int j = i; j <= kUnknowns; ++j) rows[i][j] += trust * row[i] * row[j];
    ++samples;
  });
  for (int i = 0; i < kUnknowns; ++i) {
    const Vec shift = affine.shifts[i / 3];
    const double stiffness = i < 3 ? 0 : samples * kStiffness / (affine.radius * affine.radius);
    rows[i][i] += stiffness + samples * kDamping / (factor * factor);
    rows[i][kUnknowns] -= stiffness * std::array{shift.z, shift.y, shift.x}[i % 3];
  }
  const auto solution = solve(rows);
  const auto step = [&](int i) { return static_cast<float>(solution[i]); };
  for (int k = 0; k < 4; ++k) affine.shifts[k] = affine.shifts[k] + Vec{step(3 * k), step(3 * k + 1), step(3 * k + 2)};
}

}  // namespace

Affine fit_affine(const Pyramid& scan, const Pyramid& atlas) {
  int level = 0;
  while (level + 1 < kPyramidLevels && scan[level].size() * atlas[level].size() > kSearchVoxels * kSearchVoxels)
    ++level;
  const Vec center = scan[0].center(), between_centers = 1 / factor_of(level) * (atlas[0].center() - center);
  Affine affine{center, std::sqrt(dot(center, center) / 3) + 1};
  affine.shifts[0] = factor_of(level) * search_translation(scan[level], atlas[level], between_centers);
  for (; level >= 0; --level)
    for (int iteration = 0; iteration < kIterations; ++iteration)
      refine(scan[level], atlas[level], factor_of(level), affine);
  return affine;
}

}  // namespace gcade::registration
