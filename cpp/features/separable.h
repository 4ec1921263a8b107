// Separable filters that may also halve or refine the grid along y and z.
#pragma once

#include <vector>

#include "core/view.h"

namespace gcade {

// Output i is the sum over k of weights[i mod expand][k] * input[floor(i / expand) * shrink + first + k].
struct Filter {
  std::vector<float> weights{1};
  int taps = 1, first = 0, expand = 1, shrink = 1;

  // Cut off at 4 sigma.
  static Filter gaussian(double variance);
  // The seven-tap binomial, of variance 1.5, keeping every second value.
  static Filter halving();
  // The quintic B-spline, of variance factor^2 / 2. Its second differences are still smooth.
  static Filter spline(int factor);
  // [side, 1 - 2 side, side]: smooths when `side` is positive and sharpens when it is negative.
  static Filter three_taps(float side);

  int input_of(int output) const { return floor_div(output, expand) * shrink + first; }
};

// Filters `box` of the output grid into target[z * plane + y * row + x]. Rows are written in whole runs, and
// `along_x` must keep the grid. A voxel's value does not depend on the box that it is computed in.
template <class T>
void filter_box(View<const T> source, const Filter& along_z, const Filter& along_y, const Filter& along_x,
                const Box& box, float* target, int64_t plane, int64_t row);

}  // namespace gcade
