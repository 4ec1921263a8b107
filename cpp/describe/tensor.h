// Vectors and symmetric tensors in three dimensions, with components in z, y, x order.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

namespace gcade {

struct Vector {
  float z = 0, y = 0, x = 0;

  Vector operator+(Vector v) const { return {z + v.z, y + v.y, x + v.x}; }
  Vector operator-(Vector v) const { return {z - v.z, y - v.y, x - v.x}; }
  Vector operator*(float k) const { return {z * k, y * k, x * k}; }
  float dot(Vector v) const { return z * v.z + y * v.y + x * v.x; }
  float length() const { return std::sqrt(dot(*this)); }
  Vector unit() const { return *this * (1 / (length() + 1e-20f)); }
};

// Eigenvalues, largest first, with their unit eigenvectors.
struct Axes {
  float value[3];
  Vector vector[3];
};

struct Tensor {
  float zz = 0, yy = 0, xx = 0, zy = 0, zx = 0, yx = 0;

  // Adds weight * v v^T.
  void add(Vector v, float weight) {
    const Vector w = v * weight;
    zz += w.z * v.z, yy += w.y * v.y, xx += w.x * v.x, zy += w.z * v.y, zx += w.z * v.x, yx += w.y * v.x;
  }
  Tensor operator*(float k) const { return {zz * k, yy * k, xx * k, zy * k, zx * k, yx * k}; }
  float along(Vector v) const {
    return zz * v.z * v.z + yy * v.y * v.y + xx * v.x * v.x + 2 * (zy * v.z * v.y + zx * v.z * v.x + yx * v.y * v.x);
  }
  Axes axes() const;
};

// The weighted mean and covariance of points.
struct Cloud {
  float mass = 0;
  Vector first;
  Tensor second;

  void add(Vector point, float weight) {
    mass += weight, first = first + point * weight;
    second.add(point, weight);
  }
  Vector mean() const { return first * (1 / (mass + 1e-20f)); }
  Tensor covariance() const {
    Tensor central = second * (1 / (mass + 1e-20f));
    central.add(mean(), -1);
    return central;
  }
};

}  // namespace gcade
