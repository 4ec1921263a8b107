// Means, moments and Haar masks over cubic windows, all read from integral volumes.
#include <type_traits>

#include "features/families.h"

namespace gcade {
namespace {

// Narrow windows have integral volumes of their own, which cost a third of the wide ones.
constexpr int kNarrowSide = 9, kWideSide = 33;

template <class Sum>
Patch<Sum> integral(Block& block, int side, int power) {
  return block.shared<Sum>(integral_slot(side, power), [&](Buffer& out) {
    thread_local Buffer levels_memory, scratch_memory;
    Box box = block.box().grown((side <= kNarrowSide ? kNarrowSide : kWideSide) / 2);
    for (int& end : box.high) ++end;
    box.high[2] = box.low[2] + round_up(box.size(2), kRun / 2);
    const Level* levels = cut(block.scan().levels, box, levels_memory);
    Sum* sums = out.reserve<Sum>(box.voxels());
    Sum* scratch = scratch_memory.reserve<Sum>((box.size(1) + 1) * box.size(2));
    if constexpr (std::is_same_v<Sum, uint32_t>) {
      kernels().integrate_first(levels, box.size(0), box.size(1), box.size(2), sums, scratch);
    } else {
      kernels().integrate_power(levels, box.size(0), box.size(1), box.size(2), power, sums, scratch);
    }
    return contiguous_patch<Sum>(sums, box);
  });
}

}  // namespace

int integral_slot(int side, int power) { return kIntegralSlots + (side <= kNarrowSide ? 0 : kMomentKinds) + power - 1; }

void window_statistics(Block& block, int side, Runs runs, Outputs out) {
  Integrals integrals{integral<uint32_t>(block, side, 1), {}, {}, {}};
  if (out[1] || out[2] || out[3]) integrals.second = integral<uint64_t>(block, side, 2);
  if (out[2] || out[3]) {
    integrals.third = integral<uint64_t>(block, side, 3);
    integrals.fourth = integral<uint64_t>(block, side, 4);
  }
  kernels().moments(integrals, side, runs, out);
}

void scaled_value(Block& block, int side, Runs runs, Outputs out) {
  if (side == 1) return kernels().copy_levels(block.levels(), runs, out[0]);
  float* const mean_only[kMomentKinds] = {out[0]};
  window_statistics(block, side, runs, mean_only);
}

void haar_masks(Block& block, int side, Runs runs, Outputs out) {
  kernels().haar(integral<uint32_t>(block, side, 1), side, runs, out);
}

}  // namespace gcade
