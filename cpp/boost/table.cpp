#include "boost/table.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "core/parallel.h"
#include "core/require.h"

namespace gcade {
namespace {

constexpr int64_t kRowsPerTask = 2048;

// Plain quantiles would put nearly all lesion voxels in one bin. So half the cuts follow each class, and some more
// crowd into the positives' tails, where a cascade sets its thresholds. Cuts lie midway between sampled values.
void choose_edges(std::vector<float>& negatives, std::vector<float>& positives, int bins, float* edges) {
  std::sort(negatives.begin(), negatives.end());
  std::sort(positives.begin(), positives.end());
  std::vector<float> values(negatives.size() + positives.size());
  std::merge(negatives.begin(), negatives.end(), positives.begin(), positives.end(), values.begin());
  values.erase(std::unique(values.begin(), values.end()), values.end());

  std::vector<int64_t> gaps;  // Gap k lies below values[k].
  const auto below = [&](float value) {
    return std::lower_bound(values.begin(), values.end(), value) - values.begin();
  };
  if (values.size() <= static_cast<size_t>(bins)) {
    for (size_t k = 1; k < values.size(); ++k) gaps.push_back(k);
  } else {
    const size_t last = positives.size() - 1;
    for (size_t rank = 0; rank < positives.size() / 64 && gaps.size() + 2 <= bins / 8u; rank = 2 * rank + 1) {
      gaps.push_back(below(positives[rank]));
      gaps.push_back(below(positives[last - rank]) + 1);
    }
    const size_t each = (bins - 1 - gaps.size()) / (negatives.empty() || positives.empty() ? 1 : 2);
    for (const std::vector<float>* sorted : {&negatives, &positives}) {
      int64_t previous = -1;
      for (size_t k = 1; k <= each && !sorted->empty(); ++k) {
        // A value common enough to be hit twice gets a bin of its own.
        const int64_t gap = below((*sorted)[k * sorted->size() / (each + 1)]);
        gaps.push_back(gap + (gap == previous));
        previous = gap;
      }
    }
    std::sort(gaps.begin(), gaps.end());
    gaps.erase(std::unique(gaps.begin(), gaps.end()), gaps.end());
  }
  std::fill_n(edges, bins, FLT_MAX);
  for (const int64_t gap : gaps) {
    if (gap == 0 || gap == static_cast<int64_t>(values.size())) continue;
    const float middle = values[gap - 1] / 2 + values[gap] / 2;
    *edges++ = middle < values[gap] ? middle : values[gap - 1];
  }
}

}  // namespace

Table::Table(Matrix sample, const bool* positive, int bins, int64_t capacity, int threads)
    : columns_(static_cast<int>(sample.columns)), bins_(bins), capacity_(capacity) {
  require(bins >= 2 && bins <= 256 && (bins & (bins - 1)) == 0, "bins must be a power of two from 2 to 256");
  require(sample.columns > 0 && capacity > 0 && capacity <= INT32_MAX, "a table needs columns, and under 2^31 rows");
  edges_.assign(int64_t{panels()} * kPanel * bins, FLT_MAX);
  bytes_ = memory_.reserve<uint8_t>(panels() * capacity * kPanel);
  parallel_for(panels(), threads, [&](int64_t panel) {
    const int first = static_cast<int>(panel) * kPanel, count = std::min(kPanel, columns_ - first);
    std::vector<float> by_class[kPanel][2];
    for (int64_t r = 0; r < sample.rows; ++r) {
      for (int c = 0; c < count; ++c) {
        const float value = sample.data[r * columns_ + first + c];
        require(std::isfinite(value), "the features hold a value that is not finite");
        by_class[c][positive[r]].push_back(value);
      }
    }
    for (int c = 0; c < count; ++c)
      choose_edges(by_class[c][0], by_class[c][1], bins, &edges_[int64_t{first + c} * bins]);
  });
}

void Table::append(Matrix more, int threads) {
  require(more.columns == columns_ && rows_ + more.rows <= capacity_, "the rows do not fit the table");
  const int64_t chunks = (more.rows + kRowsPerTask - 1) / kRowsPerTask;
  parallel_for(chunks * panels(), threads, [&](int64_t task) {
    const int64_t panel = task % panels(), begin = task / panels() * kRowsPerTask;
    const int count = std::min<int>(kPanel, columns_ - panel * kPanel);
    const bool finite = kernels().bin_rows(
        more.data + begin * columns_ + panel * kPanel, columns_, std::min(kRowsPerTask, more.rows - begin), count,
        &edges_[panel * kPanel * bins_], bins_, bytes_ + (panel * capacity_ + rows_ + begin) * kPanel);
    require(finite, "the features hold a value that is not finite");
  });
  rows_ += more.rows;
}

}  // namespace gcade
