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
  thread_local Buffer raw_memory, rows_memory, slab_memory;
  const auto filter_rows = kernels().filter_rows;
  const int width = round_up(box.size(2), kRun), height = box.size(1);
  const int raw_width = round_up(width + along_x.taps - 1, kRun);
  const int first_y = along_y.input_of(box.low[1]), first_z = along_z.input_of(box.low[0]);
  const int rows = along_y.input_of(box.high[1] - 1) + along_y.taps - first_y;
  const int slices = along_z.input_of(box.high[0] - 1) + along_z.taps - first_z;
  const int64_t area = int64_t{height} * width;
  float* raw = raw_memory.reserve<float>(rows * raw_width);
  float* along_rows = along_x.taps > 1 ? rows_memory.reserve<float>(rows * width) : raw;
  float* slab = slab_memory.reserve<float>(slices * area);

  int z = box.low[0];
  for (int s = 0; s < slices; ++s) {
    float* slice = slab + s * area;
    if (s > 0 && source.clamp(0, first_z + s) == source.clamp(0, first_z + s - 1)) {
      std::copy_n(slice - area, area, slice);
    } else {
      cut_plane(source, first_z + s, first_y, box.low[2] + along_x.first, rows, raw_width, raw);
      if (along_x.taps > 1) {
        filter_rows({raw, raw_width, 1, along_x.weights.data(), along_x.taps, true, along_rows, width, rows, width});
      }
      for (int phase = 0; phase < std::min(along_y.expand, height); ++phase) {
        const int y = box.low[1] + phase;
        filter_rows({along_rows + (along_y.input_of(y) - first_y) * width, along_y.shrink * width, width,
                     weights_of(along_y, y), along_y.taps, along_y.expand == 1, slice + phase * width,
                     along_y.expand * width, ceil_div(height - phase, along_y.expand), width});
      }
    }
    // Finish each output slice as soon as its inputs exist, while they are still in the cache.
    for (; z < box.high[0] && along_z.input_of(z) + along_z.taps <= first_z + s + 1; ++z) {
      const bool flat = row == width;
      filter_rows({slab + (along_z.input_of(z) - first_z) * area, width, area, weights_of(along_z, z), along_z.taps,
                   along_z.expand == 1, target + (z - box.low[0]) * plane, row, flat ? 1 : height,
                   flat ? height * width : width});
    }
  }
}

template void filter_box(Levels, const Filter&, const Filter&, const Filter&, const Box&, float*, int64_t, int64_t);
template void filter_box(View<const float>, const Filter&, const Filter&, const Filter&, const Box&, float*, int64_t,
                         int64_t);

}  // namespace gcade
