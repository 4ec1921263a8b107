#include "features/dense.h"

#include "core/parallel.h"

namespace gcade {

void compute_maps(Scan& scan, const Selection& selection, int first_z, int end_z, LevelScale scale, float* out,
                  int threads) {
  const Index& shape = scan.levels.shape;
  require(0 <= first_z && first_z < end_z && end_z <= shape[0], "the slices are not in the volume");
  selection.prepare(scan, threads);
  const Box slab{{first_z, 0, 0}, {end_z, shape[1], shape[2]}};
  const Tiling blocks(slab, kBlockShape);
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
        float* map = out + i * slab.voxels() + scan.levels.offset(box.low[0] + z - first_z, box.low[1], box.low[2]);
        kernels().rescale(values + i * stride, width, factor, shift, map, shape[2], box.size(1), box.size(2));
      }
    }
  });
}

}  // namespace gcade
