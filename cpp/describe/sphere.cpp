#include "describe/sphere.h"

namespace gcade {
namespace {

Sphere make_sphere() {
  constexpr float kGolden = 1.618034f;
  std::vector<Vector> points;
  for (const float a : {-1.f, 1.f}) {
    for (const float b : {-kGolden, kGolden}) {
      for (const Vector v : {Vector{0, a, b}, Vector{a, b, 0}, Vector{b, 0, a}}) points.push_back(v.unit());
    }
  }
  // At each level, the vertices that share an edge are those whose cosine is above this.
  for (const float adjacent : {0.4f, 0.75f}) {
    for (size_t i = 0, n = points.size(); i < n; ++i) {
      for (size_t j = 0; j < i; ++j) {
        if (points[i].dot(points[j]) > adjacent) points.push_back((points[i] + points[j]).unit());
      }
    }
  }
  Sphere sphere;
  for (int i = 0; i < kDirections; ++i) {
    sphere.z[i] = points[i].z, sphere.y[i] = points[i].y, sphere.x[i] = points[i].x;
    for (int j = 0; j < kDirections; ++j) {
      if (i != j && points[i].dot(points[j]) > 0.93f) sphere.neighbours[i].push_back(j);
      if (points[i].dot(points[j]) < -0.999f) sphere.opposite[i] = j;
    }
  }
  return sphere;
}

}  // namespace

const Sphere& Sphere::get() {
  static const Sphere sphere = make_sphere();
  return sphere;
}

Harmonics::Harmonics(const Shell& shell) {
  const Sphere& sphere = Sphere::get();
  float sums[kMomentSums];
  kernels().weighted_moments(shell.data(), sphere.z.data(), sphere.y.data(), sphere.x.data(), kDirections, sums);
  for (float& sum : sums) sum /= kDirections;
  mean = sums[0];
  dipole = {sums[1], sums[2], sums[3]};
  quadrupole = {sums[4] - mean / 3, sums[5] - mean / 3, sums[6] - mean / 3, sums[7], sums[8], sums[9]};
  deviation = std::sqrt(std::max(sums[10] - mean * mean, 0.f));
}

Patches::Patches(const Shell& shell, float threshold) {
  const Sphere& sphere = Sphere::get();
  bool open[kDirections];
  for (int k = 0; k < kDirections; ++k) open[k] = shell[k] > threshold;
  for (int seed = 0; seed < kDirections; ++seed) {
    if (!open[seed]) continue;
    int members[kDirections + 1], size = 1;
    members[0] = seed, open[seed] = false;
    for (int next = 0; next < size; ++next) {
      for (const int k : sphere.neighbours[members[next]]) {
        members[size] = k;
        size += open[k];
        open[k] = false;
      }
    }
    ++count;
    second = std::max(second, std::min(largest, size));
    largest = std::max(largest, size);
  }
}

}  // namespace gcade
