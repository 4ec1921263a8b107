// The affine step of registration.
#pragma once

#include "register/pyramid.h"

namespace gcade::registration {

// Maps a point of the scan to a point of the atlas: the point, plus a shift that is linear in its place.
struct Affine {
  Vec center;
  float radius = 1;
  std::array<Vec, 4> shifts{};  // at the centre, and what is added one radius away along z, y and x

  std::array<float, 4> weights(Vec point) const {
    const Vec place = 1 / radius * (point - center);
    return {1, place.z, place.y, place.x};
  }
  Vec operator()(Vec point) const {
    const auto w = weights(point);
    return point + shifts[0] + w[1] * shifts[1] + w[2] * shifts[2] + w[3] * shifts[3];
  }
};

// Tries every translation on a coarse level, so the fields of view may differ, and refines all twelve parameters from
// coarse to fine. Images without structure are aligned by their centres. Intensities span about 0 to 255.
Affine fit_affine(const Pyramid& scan, const Pyramid& atlas);

}  // namespace gcade::registration
