#include "stages/peaks.h"

namespace gcade {

Peaks peaks_of(const SparseView& likelihood, float min_height, int threads) {
  const auto surface = smooth(likelihood, threads);
  auto maxima = local_maxima({likelihood.shape, likelihood.voxels, surface.data(), likelihood.size}, threads);
  std::stable_sort(maxima.begin(), maxima.end(), [&](int32_t a, int32_t b) { return surface[a] > surface[b]; });
  Peaks peaks;
  for (const int32_t at : maxima) {
    if (surface[at] < min_height || peaks.voxels.size() == kMaxCandidates) break;
    peaks.voxels.push_back(likelihood.voxels[at]), peaks.heights.push_back(surface[at]);
  }
  return peaks;
}

}  // namespace gcade
