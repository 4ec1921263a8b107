#include "detect/resample.h"

#include <atomic>
#include <cmath>

#include "core/parallel.h"
#include "core/require.h"

namespace gcade {
namespace {

// Where each target index falls between two source indices, padded to whole runs.
struct Axis {
  std::vector<int32_t> below;
  std::vector<float> fraction;

  Axis(int source_size, int target_size, double step) {
    for (int i = 0; i < round_up(target_size, kRun); ++i) {
      const double position = std::min<double>(i * step, source_size - 1);
      below.push_back(static_cast<int32_t>(position));
      fraction.push_back(static_cast<float>(position - below.back()));
    }
  }
  int above(int i) const { return below[i] + (fraction[i] > 0); }
};

}  // namespace

Span span_of(const StridedVolume& volume, int threads) {
  const auto [nz, ny, nx] = volume.shape;
  require(nz > 0 && ny > 0 && nx > 0, "the volume is empty");
  const bool flat = volume.strides[1] == nx * volume.strides[2] && int64_t{ny} * nx <= INT32_MAX / 2;
  std::vector<Span> slices(nz, {HUGE_VAL, -HUGE_VAL, true, true});
  parallel_for(nz, threads, [&, rows = flat ? 1 : ny, n = flat ? ny * nx : nx](int64_t z) {
    for (int y = 0; y < rows; ++y) {
      kernels().widen_span(volume.type, volume.data + z * volume.strides[0] + y * volume.strides[1],
                           volume.strides[2] / volume.item_bytes, n, slices[z]);
    }
  });
  Span all = slices[0];
  for (const Span& s : slices)
    all = {std::min(all.low, s.low), std::max(all.high, s.high), all.whole && s.whole, all.finite && s.finite};
  return all;
}

Ramp make_ramp(const std::vector<float>& intensities, const std::vector<float>& levels) {
  const size_t knots = intensities.size();
  require(knots >= 2 && knots <= kMaxKnots && levels.size() == knots, "an intensity map needs 2 to 16 points");
  Ramp ramp{static_cast<int>(knots), {}, {}, levels[0]};
  std::copy(intensities.begin(), intensities.end(), ramp.intensity);
  for (size_t k = 0; k + 1 < knots; ++k) {
    const float rise = intensities[k + 1] - intensities[k];
    ramp.slope[k] = (levels[k + 1] - levels[k]) / rise;
    require(rise > 0 && std::isfinite(rise) && std::isfinite(ramp.slope[k]),
            "an intensity map must rise and be finite");
  }
  return ramp;
}

bool resample(const StridedVolume& source, const std::array<double, 3>& step, const Ramp& ramp, View<Level> target,
              int threads) {
  for (int axis = 0; axis < 3; ++axis) {
    require(source.shape[axis] > 0 && step[axis] > 0 && std::isfinite(step[axis]), "a volume or its spacing is empty");
  }
  const Axis along_z(source.shape[0], target.shape[0], step[0]), along_y(source.shape[1], target.shape[1], step[1]);
  const Axis along_x(source.shape[2], target.shape[2], step[2]);
  const bool same_x = step[2] == 1 && target.shape[2] <= source.shape[2];
  const int n = source.shape[2], padded = round_up(n, kRun) + 3 * kRun;
  const Kernels& simd = kernels();
  std::atomic<bool> finite{true};
  constexpr int kSlicesPerTask = 4;
  parallel_for(ceil_div(target.shape[0], kSlicesPerTask), threads, [&](int64_t task) {
    std::vector<float> memory(3 * padded);
    const int first = static_cast<int>(task) * kSlicesPerTask;
    for (int z = first; z < std::min(first + kSlicesPerTask, target.shape[0]); ++z) {
      // The last even and the last odd source row, mixed along z.
      int held[2] = {-1, -1};
      const auto row = [&](int y) {
        float* values = &memory[y % 2 * padded];
        if (held[y % 2] == y) return values;
        held[y % 2] = y;
        const char* start = source.data + y * source.strides[1];
        if (!simd.mix_rows(source.type, start + along_z.below[z] * source.strides[0],
                           start + along_z.above(z) * source.strides[0], source.strides[2] / source.item_bytes,
                           along_z.fraction[z], ramp, values, n)) {
          finite = false;
        }
        return values;
      };
      for (int y = 0; y < target.shape[1]; ++y) {
        const float* below = row(along_y.below[y]);
        simd.finish_row(below, row(along_y.above(y)), along_y.fraction[y], n, &memory[2 * padded],
                        same_x ? nullptr : along_x.below.data(), along_x.fraction.data(), ramp, &target(z, y, 0),
                        target.shape[2]);
      }
    }
  });
  return finite;
}

}  // namespace gcade
