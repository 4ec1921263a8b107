#include "detect/cubic.h"

namespace gcade {

std::array<double, 3> cubic_weights(double t) {
  return {t * (1 + t * (4 - 3 * t)) / 2, -t * (1 - t) * (1 - t) / 2, -t * t * (1 - t) / 2};
}

}  // namespace gcade
