// Haralick's texture measures.
#include "features/families.h"

namespace gcade {

void haralick_measures(Block& block, int distance, Runs runs, Outputs out) {
  // Each slice of the intermediate holds three planes: the greys, then the two halves of the neighbours' counts.
  const Patch<uint32_t> grey = block.shared<uint32_t>(kNeighbourSlots + octaves_above_one(distance), [&](Buffer& kept) {
    thread_local Buffer levels_memory;
    Box box = block.box().grown(1);
    box.high[2] = box.low[2] + round_up(box.size(2), kRun);
    const Box reach = box.grown(distance);
    const Patch<Level> levels = contiguous_patch<Level>(cut(block.scan().levels, reach, levels_memory), reach);
    const int64_t area = box.size(1) * box.size(2);
    uint32_t* planes = kept.reserve<uint32_t>(3 * box.voxels());
    for (int z = 0; z < box.size(0); ++z) {
      uint32_t* slice = planes + 3 * area * z;
      kernels().count_neighbours(levels, distance, {box.low[0] + z, box.low[1], box.low[2]}, box.size(1), box.size(2),
                                 slice, slice + area, slice + 2 * area);
    }
    return patch_at<uint32_t>(planes, box.low, 3 * area, box.size(2));
  });
  kernels().haralick(grey, grey.data + grey.plane / 3, grey.data + 2 * grey.plane / 3, runs, out);
}

}  // namespace gcade
