// Candidates: the local maxima of a likelihood.
#pragma once

#include "detect/maxima.h"

namespace gcade {

// Bounds the time on a scan unlike any in training.
constexpr size_t kMaxCandidates = 100'000;

struct Peaks {
  std::vector<int32_t> voxels;
  std::vector<float> heights;
};

// The peaks of the smoothed likelihood from `min_height` up, best first.
Peaks peaks_of(const SparseView& likelihood, float min_height, int threads);

}  // namespace gcade
