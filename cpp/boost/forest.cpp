#include "boost/forest.h"

#include <algorithm>
#include <cmath>

#include "core/box.h"
#include "core/parallel.h"
#include "core/require.h"

namespace gcade {

namespace {

int32_t position(const std::vector<int>& sorted, int value) {
  return static_cast<int32_t>(std::lower_bound(sorted.begin(), sorted.end(), value) - sorted.begin());
}

}  // namespace

Forest::Forest(int depth, std::vector<int32_t> columns, std::vector<float> thresholds, std::vector<float> leaves)
    : depth_(depth),
      inputs_(columns),
      places_(std::move(columns)),
      thresholds_(std::move(thresholds)),
      leaves_(std::move(leaves)) {
  require(depth >= 1 && depth <= kMaxDepth, "a tree's depth must be from 1 to 7");
  const size_t width = size_t{1} << depth, trees = leaves_.size() / width;
  require(trees > 0 && leaves_.size() == trees * width && places_.size() == trees * (width - 1) &&
              thresholds_.size() == places_.size(),
          "the arrays of an ensemble do not fit together");
  std::sort(inputs_.begin(), inputs_.end());
  inputs_.erase(std::unique(inputs_.begin(), inputs_.end()), inputs_.end());
  require(inputs_.front() >= 0, "a tree reads a negative column");
  for (int32_t& place : places_) place = position(inputs_, place);
  for (const float threshold : thresholds_) require(std::isfinite(threshold), "a tree's threshold is not finite");
  for (const float leaf : leaves_) require(std::abs(leaf) < 1e6f, "a tree's leaf is out of range");
  for (size_t t = 0; t < trees; ++t) lowest_ += *std::min_element(&leaves_[t * width], &leaves_[t * width] + width);
}

void Forest::read_from(std::vector<int> inputs) {
  for (int32_t& place : places_) place = position(inputs, inputs_[place]);
  inputs_ = std::move(inputs);
}

void Forest::predict(const float* values, int64_t stride, int n, float* scores) const {
  const Trees trees{places_.data(), thresholds_.data(), leaves_.data(), static_cast<int>(leaves_.size() >> depth_),
                    depth_};
  kernels().predict(trees, values, stride, round_up(n, kRun), scores);
}

void Forest::predict(Matrix rows, float* scores, int threads) const {
  require(inputs_.back() < rows.columns, "a tree reads a column that the rows do not have");
  constexpr int kTile = 64;
  parallel_for((rows.rows + kTile - 1) / kTile, threads, [&](int64_t tile) {
    thread_local Buffer memory;
    float *values = memory.reserve<float>((inputs_.size() + 1) * kTile), *sums = values + inputs_.size() * kTile;
    const int n = static_cast<int>(std::min<int64_t>(kTile, rows.rows - tile * kTile));
    for (int i = 0; i < n; ++i) {
      const float* row = rows.data + (tile * kTile + i) * rows.columns;
      for (size_t k = 0; k < inputs_.size(); ++k) values[k * kTile + i] = row[inputs_[k]];
    }
    predict(values, kTile, n, sums);
    std::copy_n(sums, n, scores + tile * kTile);
  });
}

}  // namespace gcade
