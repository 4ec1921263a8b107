// Measures from rays cast in all directions, and from the shells that they cross.
#include "describe/blob.h"

namespace gcade {
namespace {

// About 1% of the range of levels: a fainter blob is measured as if it had this contrast.
constexpr float kLeastContrast = 80;

template <size_t N>
struct Rays {
  std::array<float, N> distances;  // The first is 0.
  std::array<Shell, N> shells;

  // How far each ray runs before it first falls below the threshold.
  Shell lengths(float threshold) const {
    Shell out;
    out.fill(distances[N - 1]);
    for (size_t s = N - 1; s > 0; --s) {
      const float from = distances[s - 1], step = distances[s] - from;
#pragma omp simd
      for (int k = 0; k < kPaddedDirections; ++k) {
        const float above = std::max(shells[s - 1][k] - threshold, 0.f), below = threshold - shells[s][k];
        out[k] = below > 0 ? from + step * above / (above + std::max(below, 1e-9f)) : out[k];
      }
    }
    return out;
  }
};

template <size_t N>
Rays<N> cast(const Blob& blob, const std::array<float, N>& distances) {
  Rays<N> rays;
  rays.distances = distances;
  for (size_t s = 0; s < N; ++s) rays.shells[s] = blob.shell(distances[s]);
  return rays;
}

template <size_t N>
void add_percentiles(Record& record, const char* kind, const Shell& shell, const int (&percents)[N], float scale = 1) {
  const auto values = percentiles(shell, percents);
  for (size_t k = 0; k < N; ++k) record.add(kind, values[k] * scale, percents[k]);
}

void add_harmonics(Record& record, const Harmonics& h) {
  const Axes axes = h.quadrupole.axes();
  record.add("mean", h.mean);
  record.add("deviation", h.deviation);
  record.add("dipole", h.dipole.length());
  for (int k = 0; k < 3; ++k) record.add("quadrupole", axes.value[k], k + 1);
  record.add("quadrupole-along-dipole", h.quadrupole.along(h.dipole.unit()));
  // By Parseval, the variance that the first two degrees leave over.
  const float power = axes.value[0] * axes.value[0] + axes.value[1] * axes.value[1] + axes.value[2] * axes.value[2];
  record.add("roughness",
             std::sqrt(std::max(h.deviation * h.deviation - 3 * h.dipole.dot(h.dipole) - 7.5f * power, 0.f)));
}

void measure_outline(const Shell& lengths, float radius, Record& record) {
  const Sphere& sphere = Sphere::get();
  const auto [median, longest] = percentiles(lengths, {50, 100});
  const float scale = 1 / (median + 0.1f);
  Shell chords{}, nearness{};
  float lopsided = 0;
  for (int k = 0; k < kDirections; ++k) {
    const float other = lengths[sphere.opposite[k]];
    chords[k] = (lengths[k] + other) / 2;
    lopsided += std::abs(lengths[k] - other) / (lengths[k] + other + 0.1f);
    nearness[k] = 2 / (1 + lengths[k] * scale);
  }
  record.add("median", median);
  record.add("median-in-radii", median / radius);
  record.add("longest", longest);
  add_percentiles(record, "ray-p", lengths, {0, 10, 25, 75, 90, 96, 100}, scale);
  add_percentiles(record, "chord-p", chords, {0, 25, 75, 90, 100}, scale);
  record.add("lopsided", lopsided / kDirections);
  add_harmonics(record, Harmonics(nearness));
}

}  // namespace

void Blob::sample(const float* z, const float* y, const float* x, int n, float scale, float* out) const {
  const float origin[3] = {centre.z, centre.y, centre.x};
  kernels().interpolate(levels.data, levels.shape.data(), origin, scale, z, y, x, n, out);
}

Shell Blob::shell(float distance_vox) const {
  const Sphere& sphere = Sphere::get();
  Shell values;
  sample(sphere.z.data(), sphere.y.data(), sphere.x.data(), kPaddedDirections, distance_vox, values.data());
  return values;
}

Blob find_blob(Levels levels, Vector start) {
  constexpr std::array<float, 14> kDistances = {0, 1, 1.75f, 2.5f, 3.25f, 4, 5, 6.5f, 8, 10, 12, 14.5f, 17, 20};
  Blob blob{levels, start, 0, 0, 0};
  for (int pass = 0; pass < 2; ++pass) {
    const auto rays = cast(blob, kDistances);
    const float core = (rays.shells[0][0] + Harmonics(rays.shells[1]).mean) / 2;
    blob.background = core;
    for (const int s : {5, 8, 10, 12})
      blob.background = std::min(blob.background, percentiles(rays.shells[s], {25})[0]);
    blob.contrast = std::max(core - blob.background, kLeastContrast);
    Shell lengths = rays.lengths(core - blob.contrast / 2);
    // Up to half of the rays may run off into a wall or a vessel, so the radius comes from the shorter ones.
    blob.radius = std::clamp(percentiles(lengths, {35})[0], 1.f, 16.f);
    if (pass > 0) break;
    for (float& length : lengths) length = std::min(length, 1.5f * blob.radius);
    blob.centre = blob.centre + Harmonics(lengths).dipole * 1.5f;
  }
  return blob;
}

std::array<Vector, 2> measure_shells(const Blob& blob, Record& record) {
  constexpr std::array<float, 13> kRadii = {0, 0.25f, 0.5f, 0.75f, 1, 1.25f, 1.5f, 1.75f, 2, 2.5f, 3, 3.5f, 4};
  std::array<float, kRadii.size()> distances;
  for (size_t s = 0; s < kRadii.size(); ++s) distances[s] = blob.distance(kRadii[s]);
  auto rays = cast(blob, distances);
  for (Shell& shell : rays.shells) {
    for (float& value : shell) value = blob.relative(value);
  }
  for (const int percent : {25, 50, 75}) {
    record.begin("outline", percent);
    measure_outline(rays.lengths(static_cast<float>(percent) / 100), blob.radius, record);
  }

  // The least value so far along each ray: high only where something bright is attached.
  Shell attached = rays.shells[0], around{}, steepest{};
  for (size_t s = 1; s < kRadii.size(); ++s) {
    const Shell &shell = rays.shells[s], &inner = rays.shells[s - 1];
    const float per_voxel = 1 / (distances[s] - distances[s - 1]);
    for (int k = 0; k < kPaddedDirections; ++k) {
      attached[k] = std::min(attached[k], shell[k]);
      if (kRadii[s] >= 1.25f && kRadii[s] <= 2.5f) around[k] += attached[k];
      if (kRadii[s] <= 2) steepest[k] = std::max(steepest[k], (inner[k] - shell[k]) * per_voxel);
    }
    if (s % 2) continue;
    record.begin("shell", static_cast<int>(100 * kRadii[s]));
    add_percentiles(record, "p", shell, {0, 25, 50, 75, 90, 100});
    add_harmonics(record, Harmonics(shell));
    if (kRadii[s] <= 1) continue;
    record.begin("attached", static_cast<int>(100 * kRadii[s]));
    add_percentiles(record, "p", attached, {50, 75, 90, 97, 100});
    for (const int percent : {25, 55}) {
      const Patches patches(attached, static_cast<float>(percent) / 100);
      record.add("branches-above-", static_cast<float>(patches.count), percent);
      record.add("largest-above-", static_cast<float>(patches.largest), percent);
      record.add("second-above-", static_cast<float>(patches.second), percent);
    }
  }
  record.begin("edge");
  add_percentiles(record, "p", steepest, {0, 10, 25, 50, 90});
  add_harmonics(record, Harmonics(steepest));

  for (const int distance_vox : {2, 3, 5, 8, 12}) {
    const Shell shell = blob.shell(static_cast<float>(distance_vox));
    record.begin("surround", distance_vox);
    add_percentiles(record, "p", shell, {5, 25, 50, 75, 90, 100});
    add_harmonics(record, Harmonics(shell));
  }
  const Harmonics h(around);
  const Vector tube = h.quadrupole.axes().vector[0];
  return {tube * (tube.dot(h.dipole) < 0 ? -1.f : 1.f), h.dipole.unit()};
}

}  // namespace gcade
