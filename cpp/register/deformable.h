// Registration of a scan to one atlas: the affine step, then displacements of a control grid.
#pragma once

#include "register/affine.h"

namespace gcade::registration {

// A control node stands for a patch of kPatch^3 voxels.
constexpr int kPatch = 4;

// Maps a point of the scan to a point of the atlas.
struct Transform {
  Affine affine;
  Field displacements;          // applied before the affine map, in voxels
  float node_spacing = kPatch;  // in voxels

  Vec displacement(Vec point) const { return displacements.interpolated(to_coarse(point, node_spacing)); }
  Vec operator()(Vec point) const { return affine(point + displacement(point)); }
};

// `levels` of the pyramids, from the coarsest of them to level 0, each refine the displacements once; 0 leaves the
// affine step alone. Intensities lie from 0 to 255.
Transform register_pair(const Pyramid& scan, const Pyramid& atlas, int levels);

}  // namespace gcade::registration
