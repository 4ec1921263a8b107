// Cubic convolution (Keys 1981, a = -1/2), which is the Catmull-Rom spline: exact at the samples and on quadratics.
#pragma once

#include <array>

namespace gcade {

// The weights of samples 1, -1 and 2 in the value at 0 <= t < 1. Sample 0 has what they leave of one.
std::array<double, 3> cubic_weights(double t);

}  // namespace gcade
