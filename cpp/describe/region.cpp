// Measures on a ball of samples whose spacing follows the blob's size: the grown region, the gradients, and profiles
// along the blob's own axes.
#include "describe/blob.h"

namespace gcade {
namespace {

constexpr int kReach = 10, kSide = 2 * kReach + 3, kCells = kSide * kSide * kSide;
constexpr int kSteps[6] = {1, -1, kSide, -kSide, kSide * kSide, -kSide * kSide};
constexpr int kGrades = 64;  // Relative levels from 0 to 1.25, for the flood.
constexpr float kGradesPerUnit = kGrades / 1.25f;

// The grid points within kReach steps of the centre, nearest first.
struct Ball {
  std::vector<float> z, y, x, distance;
  std::vector<int> cell;
  std::vector<int16_t> point_at = std::vector<int16_t>(kCells, -1);

  Ball() {
    const auto position = [](int c) {
      return Vector{static_cast<float>(c / (kSide * kSide) - kReach - 1),
                    static_cast<float>(c / kSide % kSide - kReach - 1), static_cast<float>(c % kSide - kReach - 1)};
    };
    for (int c = 0; c < kCells; ++c) {
      if (position(c).length() <= kReach) cell.push_back(c);
    }
    std::stable_sort(cell.begin(), cell.end(),
                     [&](int a, int b) { return position(a).length() < position(b).length(); });
    for (const int c : cell) {
      const Vector v = position(c);
      point_at[c] = static_cast<int16_t>(z.size());
      z.push_back(v.z), y.push_back(v.y), x.push_back(v.x), distance.push_back(v.length());
    }
    for (auto* padded : {&z, &y, &x}) padded->resize(round_up(size(), kRun));
  }

  int size() const { return static_cast<int>(cell.size()); }
  Vector operator[](int i) const { return {z[i], y[i], x[i]}; }
  // How many points are nearer than this.
  int within(float steps) const {
    return static_cast<int>(std::lower_bound(distance.begin(), distance.end(), steps) - distance.begin());
  }
};

const Ball& ball() {
  static const Ball points;
  return points;
}

struct Samples {
  const Blob& blob;
  float spacing;
  std::vector<float> values;  // Relative levels at the ball's points.

  float steps(float radii) const { return blob.distance(radii) / spacing; }
};

// Floods outwards from the centre, always taking the brightest point on the region's rim. The flood's level is the
// dimmest point so far: the threshold at which the region would have grown this far.
void measure_flood(const Samples& samples, Record& record) {
  const Ball& points = ball();
  struct State {
    Cloud cloud;
    float farthest = 0;
    int level = kGrades - 1;
  };
  constexpr int kLevels[] = {80, 65, 50, 35, 20}, kVolumes[] = {50, 100, 200}, kEscapes[] = {150, 200, 300, 390};
  const float radius = samples.steps(1), volume = 4.18879f * radius * radius * radius;
  const auto grade = [](float relative) {
    return std::clamp(static_cast<int>(relative * kGradesPerUnit), 0, kGrades - 1);
  };
  State now, at_level[5], at_volume[3], at_escape[4];
  int levels = 0, volumes = 0, escapes = 0;

  // One first-in, first-out list per grade.
  std::vector<int16_t> unseen = points.point_at, next(points.size());
  int head[kGrades], tail[kGrades], top = 0;
  std::fill_n(head, kGrades, -1);
  const auto push = [&](int cell) {
    const int i = unseen[cell];
    if (i < 0) return;
    unseen[cell] = -1, next[i] = -1;
    const int g = grade(samples.values[i]);
    (head[g] < 0 ? head[g] = i : next[tail[g]] = static_cast<int16_t>(i)), tail[g] = i;
    top = std::max(top, g);
  };
  push(points.cell[0]);
  constexpr float kMostPoints = 1500;
  while (now.cloud.mass < kMostPoints && top >= grade(0.1f)) {
    const int i = head[top];
    if (i < 0) {
      --top;
      continue;
    }
    head[top] = next[i];
    // The centre itself may lie in a dip of noise, which says nothing about the region.
    if (now.cloud.mass >= 3) now.level = std::min(now.level, top);
    while (levels < 5 && now.level < grade(kLevels[levels] / 100.f)) at_level[levels++] = now;
    now.cloud.add(points[i], 1);
    now.farthest = std::max(now.farthest, points.distance[i]);
    while (volumes < 3 && now.cloud.mass >= volume * kVolumes[volumes] / 100) at_volume[volumes++] = now;
    while (escapes < 4 && now.farthest >= samples.steps(kEscapes[escapes] / 100.f)) at_escape[escapes++] = now;
    for (const int step : kSteps) push(points.cell[i] + step);
  }
  now.level = std::min(now.level, top);
  std::fill(at_level + levels, at_level + 5, now);
  std::fill(at_volume + volumes, at_volume + 3, now);
  std::fill(at_escape + escapes, at_escape + 4, now);

  for (int k = 0; k < 5; ++k) {
    record.begin("region-at-level", kLevels[k]);
    record.add("volume", at_level[k].cloud.mass / volume);
    record.add("farthest", at_level[k].farthest / radius);
    if (k > 0) record.add("growth", (at_level[k].cloud.mass + 1) / (at_level[k - 1].cloud.mass + 1));
    record.add_shape(at_level[k].cloud, radius, 1 / 12.f);
  }
  for (int k = 0; k < 3; ++k) {
    record.begin("region-at-volume", kVolumes[k]);
    record.add("level", at_volume[k].level / kGradesPerUnit);
    record.add("farthest", at_volume[k].farthest / radius);
    record.add_shape(at_volume[k].cloud, radius, 1 / 12.f);
  }
  for (int k = 0; k < 4; ++k) {
    const float level = at_escape[k].level / kGradesPerUnit;
    record.begin("escape", kEscapes[k]);
    record.add("level", level);
    record.add("drop", (1 - level) * samples.blob.contrast);
    record.add("volume", at_escape[k].cloud.mass / volume);
    record.add("voxels", at_escape[k].cloud.mass * samples.spacing * samples.spacing * samples.spacing);
  }
}

// On a ball the gradients converge on the centre from all sides; on a tube they lie in a plane, and on a wall in a
// line.
void measure_gradients(const Samples& samples, Record& record) {
  const Ball& points = ball();
  constexpr int kZones[] = {70, 130, 200};
  int i = 1;
  for (const int zone : kZones) {
    Cloud normals;
    float inward = 0, cosine = 0, cosine_squared = 0, count = 1e-6f;
    for (const int end = points.within(std::min<float>(samples.steps(zone / 100.f), kReach - 1)); i < end; ++i) {
      const auto slope = [&](int step) {
        return samples.values[points.point_at[points.cell[i] + step]] -
               samples.values[points.point_at[points.cell[i] - step]];
      };
      const Vector gradient{slope(kSide * kSide), slope(kSide), slope(1)};
      const float size = gradient.length() + 1e-6f;
      const Vector normal = gradient * (1 / size);
      const float facing = -normal.dot(points[i]) / points.distance[i];
      normals.add(normal, size);
      inward += facing * size, cosine += facing, cosine_squared += facing * facing, count += 1;
    }
    const Axes axes = (normals.second * (1 / (normals.mass + 1e-6f))).axes();
    record.begin("gradient", zone);
    record.add("size", normals.mass / count / samples.spacing);
    record.add("convergence", cosine / count);
    record.add("convergence-squared", cosine_squared / count);
    record.add("weighted-convergence", inward / (normals.mass + 1e-6f));
    record.add("drift", normals.mean().length());
    for (int k = 0; k < 3; ++k) record.add("spread", axes.value[k], k + 1);
  }
}

// Mean relative levels in rings round an axis: a side view of the blob and of what it is attached to.
void measure_profile(const Samples& samples, const char* family, Vector axis, Record& record) {
  const Ball& points = ball();
  constexpr int kAlong = 7, kOut = 3;
  const float per_along = 1 / (samples.steps(2) / 2 * 0.9f), per_out = 1 / (samples.steps(1) * 0.7f);
  float sums[kAlong * kOut + 1] = {}, counts[kAlong * kOut + 1] = {};
  for (int i = 0; i < points.size(); ++i) {
    const float along = points[i].dot(axis),
                out = std::sqrt(std::max(points.distance[i] * points.distance[i] - along * along, 0.f));
    const float a = along * per_along + kAlong / 2.f, o = out * per_out;
    if (a < 0 || a >= kAlong || o >= kOut) continue;
    const int ring = static_cast<int>(a) * kOut + static_cast<int>(o);
    sums[ring] += samples.values[i], counts[ring] += 1;
  }
  float sections[kAlong] = {};
  for (int ring = 0; ring < kAlong * kOut; ++ring) {
    const float mean = sums[ring] / (counts[ring] + 1e-3f);
    record.begin(family, ring / kOut);
    record.add("ring", mean, ring % kOut);
    sections[ring / kOut] += mean * static_cast<float>(2 * (ring % kOut) + 1);
  }
  for (int a = 0; a < kAlong; ++a) {
    record.begin(family, a);
    if (a != kAlong / 2) record.add("narrowing", sections[kAlong / 2] - sections[a]);
  }
}

}  // namespace

void measure_region(const Blob& blob, const std::array<Vector, 2>& tube_and_wall, Record& record) {
  const Ball& points = ball();
  Samples samples{blob, blob.distance(4) / kReach, std::vector<float>(points.z.size())};
  blob.sample(points.z.data(), points.y.data(), points.x.data(), static_cast<int>(points.z.size()), samples.spacing,
              samples.values.data());
  for (float& value : samples.values) value = blob.relative(value);
  measure_flood(samples, record);
  measure_gradients(samples, record);
  measure_profile(samples, "along-tube", tube_and_wall[0], record);
  measure_profile(samples, "towards-wall", tube_and_wall[1], record);
}

}  // namespace gcade
