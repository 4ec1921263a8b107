// Argument checks at the core's entry points.
#pragma once

#include <stdexcept>

namespace gcade {

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

}  // namespace gcade
