// Wide Gaussians, computed once per volume on coarse grids anchored at its origin.
//
// Octave k serves sigma = 2^(k + 2) and keeps every 2^(k + 1)-th row and slice. Rows stay at full resolution, so every
// step is a weighted sum of whole rows. The grids reach far enough outside the volume to be those of a volume whose
// edge voxels repeat for ever.
#pragma once

#include <mutex>

#include "core/buffer.h"
#include "features/separable.h"

namespace gcade {

// How far outside a volume features may be asked for.
constexpr int kMaxOverhang = 8;

class Pyramid {
 public:
  static constexpr int kOctaves = 4;
  static constexpr int sigma_of(int octave) { return 4 << octave; }

  explicit Pyramid(Levels levels) : levels_(levels) {}

  // Builds the octave unless it exists. Safe to call from several threads.
  void build(int octave, int threads);
  // The Gaussian of a built octave on a box of voxels; the target is as for filter_box.
  void smooth(int octave, Box box, float* target, int64_t plane, int64_t row) const;

 private:
  struct Grid {
    Buffer memory;
    View<const float> values;
    Index low{};  // The node that values(0, 0, 0) holds.
  };

  template <class T>
  static void fill(Grid& grid, const Box& nodes, View<const T> source, const Index& source_low, const Filter& across,
                   const Filter& along_x, int threads);
  const Grid& halved(int octave, int threads);

  Levels levels_;
  std::mutex mutex_;
  Grid halved_[kOctaves], blurred_[kOctaves];
};

}  // namespace gcade
