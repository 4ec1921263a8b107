#include "stages/marks.h"

#include <cmath>
#include <numeric>

#include "stages/operating.h"

namespace gcade {
namespace {

constexpr float kPartReach = 1.5;

double distance(const Point& a, const Point& b) {
  const double x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2];
  return std::sqrt(x * x + y * y + z * z);
}

}  // namespace

std::vector<Mark> merge(const std::vector<Mark>& marks, float least_mm, const PartTest& is_part) {
  std::vector<size_t> left(marks.size());
  std::iota(left.begin(), left.end(), 0);
  std::stable_sort(left.begin(), left.end(), [&](size_t a, size_t b) { return marks[a].score > marks[b].score; });
  std::vector<Mark> kept;
  while (!left.empty() && kept.size() < kMaxMarks) {
    const size_t first = left[0];
    const Mark& best = marks[first];
    Point sum_mm{};
    double weights = 0;
    size_t remaining = 0;
    for (const size_t number : left) {
      const Mark& mark = marks[number];
      const float touching_mm = least_mm > 0 ? (mark.diameter_mm + best.diameter_mm) / 2 : 0;
      const double apart_mm = distance(mark.center_mm, best.center_mm);
      if (number == first || apart_mm <= std::max(touching_mm, least_mm)) {
        const double share = logistic((mark.score - best.score) / 2), weight = share / (1 - share);
        for (int k = 0; k < 3; ++k) sum_mm[k] += mark.center_mm[k] * weight;
        weights += weight;
      } else if (!(is_part && apart_mm < kPartReach * touching_mm && is_part(first, number))) {
        left[remaining++] = number;
      }
    }
    left.resize(remaining);
    kept.push_back({{sum_mm[0] / weights, sum_mm[1] / weights, sum_mm[2] / weights}, best.score, best.diameter_mm});
  }
  return kept;
}

}  // namespace gcade
