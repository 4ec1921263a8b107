// A step multiplies all weights of one class on one side of the stump by the same factor. So a histogram is rescaled
// by the factor of the larger side, and only the rows of the smaller side are read again.
#include "boost/stumps.h"

#include "core/parallel.h"
#include "core/portable.h"
#include "core/require.h"

namespace gcade {
namespace {

constexpr int64_t kRowsPerPart = 65536;
constexpr int kMostParts = 8;
// Rescaling magnifies rounding errors; histograms are summed afresh before those can have grown by this factor.
constexpr double kMostDrift = 1e5;
// A perfect stump gets the finite vote of this error.
constexpr double kLeastError = 1e-10;

}  // namespace

StumpBooster::StumpBooster(const Table& table, const bool* positive, const double* costs, int threads)
    : table_(table), threads_(threads) {
  std::vector<int32_t> by_class[2];
  for (int32_t r = 0; r < table.rows(); ++r) {
    require(std::isfinite(costs[r]) && costs[r] >= 0, "a sample weight is negative or not finite");
    if (costs[r] > 0) by_class[positive[r]].push_back(r);
    class_weight_[positive[r]] += costs[r];
  }
  require(class_weight_[0] > 0 && class_weight_[1] > 0, "boosting needs samples of both classes, with weight");
  const double total = class_weight_[0] + class_weight_[1];
  for (const bool kind : {false, true}) {
    class_weight_[kind] /= total;
    const int64_t n = by_class[kind].size(), count = std::clamp<int64_t>(n / kRowsPerPart, 1, kMostParts);
    for (int64_t k = 0; k < count; ++k) {
      Part& part = parts_.emplace_back();
      part.positive = kind;
      part.rows.assign(by_class[kind].begin() + k * n / count, by_class[kind].begin() + (k + 1) * n / count);
      for (const int32_t r : part.rows) part.weights.push_back(costs[r] / total);
      part.goes_right.resize(part.rows.size());
      part.pending_rows = part.rows;
      part.pending_amounts = part.weights;
      part.pending_count = part.rows.size();
    }
  }
  histograms_ = memory_.reserve<double>(parts_.size() * table.panels() * table.bins() * kPanel);
}

double* StumpBooster::histogram(int panel, size_t part) const {
  return histograms_ + (panel * parts_.size() + part) * table_.bins() * kPanel;
}

void StumpBooster::update_histogram(int panel, size_t number) {
  const Part& part = parts_[number];
  double* cells = histogram(panel, number);
  const int size = table_.bins() * kPanel;
  if (const double factor = part.factor; factor == 0) {
    std::fill_n(cells, size, 0.0);
  } else {
    for (int i = 0; i < size; ++i) cells[i] *= factor;
  }
  accumulate(table_.panel(panel), part.pending_rows.data(), part.pending_amounts.data(), part.pending_count, cells);
}

// With D the positives' less the negatives' weight up to a bin, calling the right side positive errs by W- + D, and
// calling the left side positive by W+ - D. The last bin gives the stump that says the same everywhere.
StumpBooster::Cut StumpBooster::best_cut(int panel, double positive_excess) const {
  const int size = table_.bins() * kPanel;
  double lead[256 * kPanel], peak[kPanel] = {};
  std::fill_n(lead, size, 0.0);
  std::fill_n(lead, kPanel, -positive_excess / 2);
  for (size_t part = 0; part < parts_.size(); ++part) {
    const double *cells = histogram(panel, part), sign = parts_[part].positive ? 1 : -1;
    for (int i = 0; i < size; ++i) lead[i] += sign * cells[i];
  }
  for (int i = kPanel; i < size; ++i) lead[i] += lead[i - kPanel];
  for (int i = 0; i < size; i += kPanel) {
#pragma omp simd
    for (int c = 0; c < kPanel; ++c) peak[c] = std::max(peak[c], std::abs(lead[i + c]));
  }
  const int c =
      static_cast<int>(std::max_element(peak, peak + std::min(kPanel, table_.columns() - panel * kPanel)) - peak);
  int bin = 0;
  while (bin + 1 < table_.bins() && std::abs(lead[bin * kPanel + c]) < peak[c]) ++bin;
  return {peak[c], panel * kPanel + c, bin, lead[bin * kPanel + c] < 0};
}

void StumpBooster::reweight(Part& part, const double (&side_factor)[2], bool rebuild) {
  const int64_t n = part.rows.size();
  const int small = 2 * part.right_count < n;
  part.factor = rebuild ? 0 : side_factor[1 - small];
  const double extra[2] = {side_factor[0] - part.factor, side_factor[1] - part.factor};
  const int read[2] = {rebuild || small == 0, rebuild || small == 1};
  const uint8_t* goes_right = part.goes_right.data();
  int64_t count = 0;
  for (int64_t i = 0; i < n; ++i) {
    const int side = goes_right[i];
    const double weight = part.weights[i];
    part.pending_rows[count] = part.rows[i];
    part.pending_amounts[count] = weight * extra[side];
    count += read[side];
    // Weights are kept out of the subnormal range, where arithmetic is slow.
    part.weights[i] = std::max(weight * side_factor[side], 1e-200);
  }
  part.pending_count = count;
}

Tree StumpBooster::step() {
  const int panels = table_.panels();
  const double positive_excess = class_weight_[1] - class_weight_[0];
  std::vector<Cut> cuts(panels);
  // A wide table has enough tasks in its panels, and is searched while its histograms are still in the cache.
  const bool wide = panels >= 16 * threads_;
  if (!wide) {
    parallel_for(panels * parts_.size(), threads_,
                 [&](int64_t task) { update_histogram(task % panels, task / panels); });
  }
  parallel_for(panels, threads_, [&](int64_t panel) {
    for (size_t part = 0; wide && part < parts_.size(); ++part) update_histogram(panel, part);
    cuts[panel] = best_cut(panel, positive_excess);
  });
  const Cut cut = *std::max_element(cuts.begin(), cuts.end(), [](Cut a, Cut b) { return a.margin < b.margin; });

  parallel_for(parts_.size(), threads_, [&, bins = table_.column(cut.column)](int64_t number) {
    Part& part = parts_[number];
    const int32_t* rows = part.rows.data();
    const double* weights = part.weights.data();
    uint8_t* goes_right = part.goes_right.data();
    double left = 0, right = 0;
    int64_t right_count = 0;
    for (size_t i = 0, n = part.rows.size(); i < n; ++i) {
      const int side = bins[int64_t{rows[i]} * kPanel] > cut.bin;
      goes_right[i] = side;
      right_count += side;
      left += weights[i] * (1 - side);
      right += weights[i] * side;
    }
    part.side_weight[0] = left, part.side_weight[1] = right, part.right_count = right_count;
  });
  const auto is_wrong = [&](const Part& part, int side) { return (side == cut.right_is_positive) != part.positive; };
  double outcome[2] = {};  // The weights of the rows that it gets right and wrong.
  for (const Part& part : parts_) {
    for (const int side : {0, 1}) outcome[is_wrong(part, side)] += part.side_weight[side];
  }
  const double odds = outcome[0] / std::max(outcome[1], kLeastError), total = outcome[0] + odds * outcome[1];
  const double factor[2] = {1 / total, odds / total};
  drift_ *= std::max(factor[0], factor[1]);
  const bool rebuild = drift_ > kMostDrift;
  if (rebuild) drift_ = 1;
  class_weight_[0] = class_weight_[1] = 0;
  for (const Part& part : parts_) {
    for (const int side : {0, 1}) class_weight_[part.positive] += part.side_weight[side] * factor[is_wrong(part, side)];
  }
  parallel_for(parts_.size(), threads_, [&](int64_t number) {
    Part& part = parts_[number];
    reweight(part, {factor[is_wrong(part, 0)], factor[is_wrong(part, 1)]}, rebuild);
  });
  const float vote = static_cast<float>(portable::log(odds) / 2), right = cut.right_is_positive ? vote : -vote;
  return {{cut.column}, {table_.edge(cut.column, cut.bin)}, {-right, right}, {vote}};
}

}  // namespace gcade
