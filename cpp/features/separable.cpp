#include "features/separable.h"

#include "core/portable.h"
#include "features/patch.h"

namespace gcade {

Filter Filter::gaussian(double variance) {
  const int radius = static_cast<int>(4 * std::sqrt(variance) + 0.5);
  std::vector<double> bell;
  double total = 0;
  for (int k = -radius; k <= radius; ++k) total += bell.emplace_back(portable::exp(-k * k / (2 * variance)));
  Filter filter{{}, 2 * radius + 1, -radius};
  for (const double height : bell) filter.weights.push_back(static_cast<float>(height / total));
  return filter;
}

Filter Filter::halving() {
  return {{1 / 64.f, 6 / 64.f, 15 / 64.f, 20 / 64.f, 15 / 64.f, 6 / 64.f, 1 / 64.f}, 7, -3, 1, 2};
}

Filter Filter::spline(int factor) {
  const auto fifth = [](double t) { return t > 0 ? t * t * t * t * t : 0; };
  Filter filter{{}, 6, -2, factor};
  for (int phase = 0; phase < factor; ++phase) {
    for (int k = 0; k < filter.taps; ++k) {
      const double t = std::abs(static_cast<double>(phase) / factor - (filter.first + k));
      filter.weights.push_back(static_cast<float>((fifth(3 - t) - 6 * fifth(2 - t) + 15 * fifth(1 - t)) / 120));
    }
  }
  return filter;
}

Filter Filter::three_taps(float side) { return {{side, 1 - 2 * side, side}, 3, -1}; }

namespace {

const float* weights_of(const Filter& filter, int output) {
  return filter.weights.data() + (output - floor_div(output, filter.expand) * filter.expand) * filter.taps;
}

}  // namespace

template <class T>
void filter_box(View<const T> source, const Filter& along_z, const Filter& along_y, const Filter& along_x,
                const Box& box, float* target, int64_t plane, int64_t row) {
  constexpr int kSlicesAtOnce = 4;
  thread_local Buffer raw_memory, slab_memory, across_memory;
  const auto filter_rows = kernels().filter_rows;
  // Filtering along x reads unaligned, so it comes last, when the fewest rows are left.
  const int width = round_up(box.size(2) + along_x.taps - 1, kRun), height = box.size(1);
  const int first_y = along_y.input_of(box.low[1]), first_z = along_z.input_of(box.low[0]);
  const int rows = along_y.input_of(box.high[1] - 1) + along_y.taps - first_y;
  const int slices = along_z.input_of(box.high[0] - 1) + along_z.taps - first_z;
  const int area = height * width;
  float* raw = raw_memory.reserve<float>(rows * width);
  float* slab = slab_memory.reserve<float>(int64_t{slices} * area);
  float* across = across_memory.reserve<float>(kSlicesAtOnce * area);

  int ready = 0;
  const auto fill_slab = [&](int end) {
    for (; ready < end; ++ready) {
      float* slice = slab + int64_t{ready} * area;
      if (ready > 0 && source.clamp(0, first_z + ready) == source.clamp(0, first_z + ready - 1)) {
        std::copy_n(slice - area, area, slice);
        continue;
      }
      cut_plane(source, first_z + ready, first_y, box.low[2] + along_x.first, rows, width, raw);
      for (int phase = 0; phase < std::min(along_y.expand, height); ++phase) {
        const int y = box.low[1] + phase;
        filter_rows({raw + (along_y.input_of(y) - first_y) * width, along_y.shrink * width, width,
                     weights_of(along_y, y), along_y.taps, along_y.expand == 1, slice + phase * width,
                     along_y.expand * width, ceil_div(height - phase, along_y.expand), width});
      }
    }
  };
  // The slab is filled just ahead of its use, while it is still in the cache.
  for (int z = box.low[0], count = 1; z < box.high[0]; z += count) {
    if (along_x.taps > 1 && along_z.expand == 1) count = std::min(kSlicesAtOnce, box.high[0] - z);
    fill_slab(along_z.input_of(z + count - 1) + along_z.taps - first_z);
    const float* inputs = slab + int64_t{along_z.input_of(z) - first_z} * area;
    float* out = target + (z - box.low[0]) * plane;
    if (along_x.taps == 1) {
      filter_rows(
          {inputs, width, area, weights_of(along_z, z), along_z.taps, along_z.expand == 1, out, row, height, width});
      continue;
    }
    filter_rows({inputs, along_z.shrink * area, area, weights_of(along_z, z), along_z.taps, along_z.expand == 1, across,
                 area, count, area});
    for (int k = 0; k < count; ++k) {
      filter_rows({across + k * area, width, 1, along_x.weights.data(), along_x.taps, true, out + k * plane, row,
                   height, round_up(box.size(2), kRun)});
    }
  }
}

template void filter_box(Levels, const Filter&, const Filter&, const Filter&, const Box&, float*, int64_t, int64_t);
template void filter_box(View<const float>, const Filter&, const Filter&, const Filter&, const Box&, float*, int64_t,
                         int64_t);

}  // namespace gcade
