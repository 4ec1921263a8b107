// The table of vector kernels. kernels.cpp fills it once per instruction set, and every set gives the same bits.
//
// Only plain data and raw pointers cross this header. An inline function or template shared with other files would be
// emitted as a weak symbol, and the linker could hand its AVX-512 copy to an older processor.
#pragma once

#include <cstdint>

namespace gcade {

// Features are computed a run at a time: 16 voxels along x, from this one on.
constexpr int kRun = 16, kMostPackedRuns = 64;
struct Run {
  int32_t z, y, x;
};
struct Runs {
  const Run* at;
  int count;
};

// Values on a box of voxels: voxel (z, y, x) is data[origin + z * plane + y * row + x].
template <class T>
struct Patch {
  const T* data;
  int64_t origin, plane, row;
};

// One array of kRun values per run for each kind of feature in a group; null where that kind is not wanted.
using Outputs = float* const*;

// Integral volumes of the first four powers of the levels: sums over all voxels below an index, modulo the word size.
struct Integrals {
  Patch<uint32_t> first;
  Patch<uint64_t> second, third, fourth;
};

// target[r][x] = sum over k of weights[k] * source[r * source_step + k * tap_step + x], in whole runs.
struct RowFilter {
  const float* source;
  int64_t source_step, tap_step;
  const float* weights;
  int taps;
  bool symmetric;
  float* target;
  int64_t target_step;
  int rows, width;
};

// Complete binary trees in heap order. A node sends a value above its threshold to the right.
constexpr int kMaxDepth = 7;
struct Trees {
  const int32_t* columns;
  const float *thresholds, *leaves;
  int count, depth;
};

// A continuous, piecewise linear map from intensities to levels.
constexpr int kMaxKnots = 16;
struct Ramp {
  int knots;
  float intensity[kMaxKnots], slope[kMaxKnots], first_level;
};

// Interpolation along an axis takes 1, 2 or 4 taps, which lie this far from the sample at or below the position.
// The value is tap 0 + the sum over k > 0 of weights[k - 1] * (tap k - tap 0), so a flat region stays exactly flat.
constexpr int kMaxTaps = 4, kTapOffsets[kMaxTaps] = {0, 1, -1, 2};
struct RowTaps {
  int count;
  const void* rows[kMaxTaps];
  float weights[kMaxTaps - 1];
};
// The same for every position along a row, padded to whole runs. With one tap, position i is sample i.
struct ColumnTaps {
  int count;
  const int32_t* below;
  const float* weights[kMaxTaps - 1];
};

constexpr int kPatchSide = 16, kViews = 9;

// Boosting reads its bytes in panels of 16 columns, and a histogram is laid out [bin][column].
constexpr int kPanel = 16;
struct Slope {
  float gradient, curvature;
};
struct SplitRule {
  float l2, min_curvature;
};

enum class Sample { kUint8, kInt16, kUint16, kInt32, kFloat32, kFloat64 };

// The lowest and highest of some values, whether all are whole numbers, and whether all are finite.
struct Span {
  double low, high;
  bool whole, finite;
};

constexpr int kHessianKinds = 9, kOptimumScales = 5, kOptimumKinds = 8, kMomentKinds = 4, kHaarKinds = 19,
              kHaralickKinds = 11, kGreyLevels = 8, kMomentSums = 11;

struct Kernels {
  const char* name;

  // rows.h
  void (*widen_rows)(const int16_t* source, int64_t source_step, float* target, int64_t target_step, int rows, int n);
  void (*filter_rows)(const RowFilter&);
  // target[i] = the largest or smallest of sources[k][i]. Sources may lie at or after the target in one array.
  void (*extreme)(bool largest, const int16_t* const* sources, int count, int16_t* target, int64_t n);
  void (*subtract_floats)(Patch<float>, Patch<float>, Runs, float* out);
  void (*subtract_levels)(Patch<int16_t>, Patch<int16_t>, Runs, float* out);
  void (*copy_levels)(Patch<int16_t>, Runs, float* out);
  void (*rescale)(const float* source, int64_t source_step, float scale, float shift, float* target,
                  int64_t target_step, int rows, int n);
  // For each of `count` ranks, the value that many places from the smallest of n, which are padded to whole runs.
  void (*order_statistics)(const float* values, int n, const int* ranks, int count, float* out);
  // The sums of w times 1, z, y, x, zz, yy, xx, zy, zx, yx and w, over n values that are padded to whole runs.
  void (*weighted_moments)(const float* w, const float* z, const float* y, const float* x, int n, float* sums);

  // hessian.h
  void (*hessian)(Patch<float> smooth, float sigma_vox, Runs, Outputs);
  void (*optimum_scale)(const Patch<float>* smooth, Runs, Outputs);

  // windows.h
  void (*integrate_first)(const int16_t* levels, int nz, int ny, int nx, uint32_t* sums, uint32_t* scratch);
  void (*integrate_power)(const int16_t* levels, int nz, int ny, int nx, int power, uint64_t* sums, uint64_t* scratch);
  void (*moments)(const Integrals&, int side, Runs, Outputs);
  void (*haar)(Patch<uint32_t>, int side, Runs, Outputs);

  // haralick.h
  void (*count_neighbours)(Patch<int16_t> levels, int distance, Run first, int ny, int width, uint32_t* grey,
                           uint32_t* low, uint32_t* high);
  void (*haralick)(Patch<uint32_t> grey, const uint32_t* low, const uint32_t* high, Runs, Outputs);

  // resample.h
  void (*widen_span)(Sample, const void* row, int64_t step, int n, Span&);
  // Clips rows to the ramp's ends and mixes them. False if a value is not finite.
  bool (*mix_rows)(Sample, const RowTaps&, int64_t step, const Ramp&, float* out, int n);
  // Mixes rows of n floats, samples the result and maps it to levels. `mixed` needs 1 float before, 3 runs after.
  void (*finish_row)(const RowTaps&, int n, float* mixed, const ColumnTaps&, const Ramp&, int16_t* out, int n_out);
  // Trilinear values at the points origin + scale * (z, y, x), which are clamped to a volume of under 2^31 voxels and
  // at least 2 along each axis.
  void (*interpolate)(const int16_t* levels, const int* shape, const float* origin, float scale, const float* z,
                      const float* y, const float* x, int n, float* out);

  // projections.h
  void (*project_patch)(const int16_t* cube, int16_t* strip);

  // sieve.h
  // Moves the values of the living voxels to the front of each column.
  void (*pack)(float* values, int64_t stride, int columns, const uint16_t* alive, int runs);
  // `scores` holds one value for each voxel that is `present`.
  // Writes run r's scores, `lowest` for dead voxels, to run places[r] of `spread`, and kills those under the threshold.
  void (*keep)(const float* scores, const uint16_t* present, float threshold, float lowest, uint16_t* alive,
               const int* places, int runs, float* spread);

  // boost.h
  // Sums the leaves for n samples, in whole runs; column c of sample i is values[c * stride + i].
  void (*predict)(const Trees&, const float* values, int64_t stride, int n, float* scores);
  void (*logistic)(const float* scores, float* probabilities, int64_t n);
  // Bins up to a panel of columns, each with `bins` edges. False if a value is not finite.
  bool (*bin_rows)(const float* values, int64_t stride, int64_t rows, int columns, const float* edges, int bins,
                   uint8_t* out);
  // For each column of a panel, the bin after which a split gains most, and that gain (0 for none).
  void (*best_splits)(const Slope* histogram, int bins, SplitRule, float* gain, int32_t* bin);
};

// The best table for this processor, or the one that GCADE_SIMD names.
const Kernels& kernels();

}  // namespace gcade
