#include "describe/tensor.h"

namespace gcade {

// Jacobi rotations; four sweeps reach single precision.
Axes Tensor::axes() const {
  float a[3][3] = {{zz, zy, zx}, {zy, yy, yx}, {zx, yx, xx}};
  Vector v[3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  for (int turn = 0; turn < 12; ++turn) {
    const int p = turn % 3, q = (turn + 1) % 3, r = (turn + 2) % 3;
    if (std::abs(a[p][q]) <= 1e-5f * (std::abs(a[p][p]) + std::abs(a[q][q])) + 1e-20f) continue;
    const float theta = (a[q][q] - a[p][p]) / (2 * a[p][q]);
    const float t = std::copysign(1 / (std::abs(theta) + std::sqrt(theta * theta + 1)), theta);
    const float c = 1 / std::sqrt(t * t + 1), s = t * c, rp = a[r][p], rq = a[r][q];
    a[p][p] -= t * a[p][q], a[q][q] += t * a[p][q];
    a[p][q] = a[q][p] = 0;
    a[r][p] = a[p][r] = c * rp - s * rq;
    a[r][q] = a[q][r] = s * rp + c * rq;
    const Vector vp = v[p];
    v[p] = vp * c - v[q] * s, v[q] = vp * s + v[q] * c;
  }
  Axes axes{{a[0][0], a[1][1], a[2][2]}, {v[0], v[1], v[2]}};
  for (const int k : {0, 1, 0}) {
    if (axes.value[k] >= axes.value[k + 1]) continue;
    std::swap(axes.value[k], axes.value[k + 1]);
    std::swap(axes.vector[k], axes.vector[k + 1]);
  }
  return axes;
}

}  // namespace gcade
