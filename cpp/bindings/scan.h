// A Scan that keeps its NumPy arrays alive.
#pragma once

#include <optional>

#include "bindings/arrays.h"
#include "features/scan.h"

namespace gcade {

struct HeldScan {
  HeldScan(Array<Level> levels, std::optional<Array<float>> coordinates, float first_vox, float step_vox);

  Array<Level> levels;
  std::optional<Array<float>> coordinates;
  Scan scan;
};

}  // namespace gcade
