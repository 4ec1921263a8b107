#include "features/dense.h"

#include "core/parallel.h"

namespace gcade {

void compute_maps(Scan& scan, const Selection& selection, const Box& part, LevelScale scale, float* out, int threads) {
  for (int axis = 0; axis < 3; ++axis) {
    require(0 <= part.low[axis] && part.size(axis) > 0 && part.high[axis] <= scan.levels.shape[axis],
            "the box is not in the volume");
  }
  selection.prepare(scan, threads);
  const View<float> first_map{out, {part.size(0), part.size(1), part.size(2)}};
  // A few features are bound by memory, and gain a third from long rows; many need their intermediates to stay small.
  const Tiling wide(part, {kBlockShape[0], kBlockShape[1], 4 * kBlockShape[2]});
  const bool few = selection.features().size() <= kHessianKinds && wide.size() >= 4 * threads;
  const Tiling blocks = few ? wide : Tiling(part, kBlockShape);
  parallel_for(blocks.size(), threads, [&](int64_t number) {
    thread_local Buffer memory;
    const Box box = blocks[number];
    const std::vector<Run> runs = runs_of(box);
    Block& block = Block::start(scan);
    block.focus(runs);
    const int width = round_up(box.size(2), kRun), per_slice = box.size(1) * width / kRun;
    const int64_t stride = (per_slice + 1) * kRun;
    float* values = memory.reserve<float>(selection.features().size() * stride);
    for (int z = 0; z < box.size(0); ++z) {
      selection.compute(block, {runs.data() + z * per_slice, per_slice}, values, stride);
      for (size_t i = 0; i < selection.features().size(); ++i) {
        const Unit unit = bank()[selection.features()[i]].unit;
        const float factor = unit == Unit::kNone ? 1 : scale.step, shift = unit == Unit::kIntensity ? scale.first : 0;
        float* map = &first_map(box.low[0] + z - part.low[0], box.low[1] - part.low[1], box.low[2] - part.low[2]) +
                     i * part.voxels();
        kernels().rescale(values + i * stride, width, factor, shift, map, part.size(2), box.size(1), box.size(2));
      }
    }
  });
}

}  // namespace gcade
