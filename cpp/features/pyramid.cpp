#include "features/pyramid.h"

#include "core/parallel.h"
#include "simd/kernels.h"

namespace gcade {
namespace {

constexpr Index kTile = {48, 48, 80};

// The nodes of the next coarser grid, out to where all their taps fall on the finer grid's edge.
Box halve(const Index& low, const Index& shape) {
  Box nodes{{0, 0, 0}, {0, 0, round_up(shape[2], kRun)}};
  for (int axis = 0; axis < 2; ++axis) {
    nodes.low[axis] = floor_div(low[axis] - 3, 2);
    nodes.high[axis] = ceil_div(low[axis] + shape[axis] + 2, 2) + 1;
  }
  return nodes;
}

}  // namespace

template <class T>
void Pyramid::fill(Grid& grid, const Box& nodes, View<const T> source, const Index& source_low, const Filter& across,
                   const Filter& along_x, int threads) {
  const View<float> out{grid.memory.reserve<float>(nodes.voxels()), {nodes.size(0), nodes.size(1), nodes.size(2)}};
  Filter along_z = across, along_y = across;
  along_z.first -= source_low[0];
  along_y.first -= source_low[1];
  // Halving is bound by memory, so it reads whole rows.
  const Tiling tiles(nodes, across.shrink > 1 ? Index{16, 16, nodes.size(2)} : kTile);
  parallel_for(tiles.size(), threads, [&](int64_t number) {
    const Box tile = tiles[number];
    float* target = &out(tile.low[0] - nodes.low[0], tile.low[1] - nodes.low[1], tile.low[2] - nodes.low[2]);
    filter_box(source, along_z, along_y, along_x, tile, target, out.offset(1, 0, 0), out.shape[2]);
  });
  grid.values = {out.data, out.shape};
  grid.low = nodes.low;
}

const Pyramid::Grid& Pyramid::halved(int octave, int threads) {
  Grid& grid = halved_[octave];
  if (grid.values.data) return grid;
  if (octave == 0) {
    fill(grid, halve({}, levels_.shape), levels_, {}, Filter::halving(), {}, threads);
  } else {
    const Grid& finer = halved(octave - 1, threads);
    fill(grid, halve(finer.low, finer.values.shape), finer.values, finer.low, Filter::halving(), {}, threads);
  }
  return grid;
}

void Pyramid::build(int octave, int threads) {
  const std::lock_guard lock(mutex_);
  if (blurred_[octave].values.data) return;
  const Grid& source = halved(octave, threads);
  const int sigma = sigma_of(octave), step = sigma / 2;
  // Across rows, the halvings have added a variance of (step^2 - 1) / 2 and the spline will add step^2 / 2.
  const Filter across = Filter::gaussian((sigma * sigma - step * step + 0.5) / (step * step));
  const Filter spline = Filter::spline(step);
  const Box reach = levels_.box().grown(kMaxOverhang);
  Box nodes{{0, 0, reach.low[2]}, {0, 0, reach.low[2] + round_up(reach.size(2), kRun)}};
  for (int axis = 0; axis < 2; ++axis) {
    nodes.low[axis] = spline.input_of(reach.low[axis]);
    nodes.high[axis] = spline.input_of(reach.high[axis] - 1) + spline.taps;
  }
  fill(blurred_[octave], nodes, source.values, source.low, across, Filter::gaussian(sigma * sigma), threads);
}

void Pyramid::smooth(int octave, Box box, float* target, int64_t plane, int64_t row) const {
  const Grid& grid = blurred_[octave];
  Filter along_z = Filter::spline(sigma_of(octave) / 2), along_y = along_z;
  along_z.first -= grid.low[0];
  along_y.first -= grid.low[1];
  box.low[2] -= grid.low[2];
  box.high[2] -= grid.low[2];
  filter_box(grid.values, along_z, along_y, {}, box, target, plane, row);
}

}  // namespace gcade
