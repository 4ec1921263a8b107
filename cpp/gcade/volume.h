// A scan in memory: voxels indexed [z, y, x], and where they lie in LPS millimetres.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <variant>

namespace gcade {

using Point = std::array<double, 3>;

// In ITK's terms, and in x, y, z order. `direction` is a row-major matrix whose columns are the world directions of
// the x, y and z index axes: unit vectors at right angles.
struct Geometry {
  Point spacing_mm{1, 1, 1};
  Point origin_mm{0, 0, 0};
  std::array<double, 9> direction{1, 0, 0, 0, 1, 0, 0, 0, 1};
};

// Borrows its voxels, which lie one after another with x fastest.
struct Volume {
  std::variant<const uint8_t*, const int16_t*, const uint16_t*, const int32_t*, const float*, const double*> voxels;
  std::array<int, 3> shape_zyx{};
  Geometry geometry;
  std::string modality;  // DICOM's code, such as "CT" or "MR". Empty if unknown.
};

}  // namespace gcade
