// Training rows, binned once to a byte per value.
#pragma once

#include <vector>

#include "core/buffer.h"
#include "simd/kernels.h"

namespace gcade {

// Row-major floats.
struct Matrix {
  const float* data;
  int64_t rows, columns;
};

class Table {
 public:
  // Takes each column's bin edges from a sample of both classes; `bins` is a power of two from 2 to 256.
  Table(Matrix sample, const bool* positive, int bins, int64_t capacity, int threads);

  // Bins more rows, whose values must be finite.
  void append(Matrix rows, int threads);

  int64_t rows() const { return rows_; }
  int columns() const { return columns_; }
  int bins() const { return bins_; }
  int panels() const { return (columns_ + kPanel - 1) / kPanel; }

  // kPanel bytes per row, so that one thread's histograms stay in the first-level cache whichever rows it reads.
  const uint8_t* panel(int number) const { return bytes_ + number * capacity_ * kPanel; }
  // The column's bin in row r is at [r * kPanel].
  const uint8_t* column(int number) const { return panel(number / kPanel) + number % kPanel; }
  // A value is at most this exactly when its bin is at most `bin`.
  float edge(int column, int bin) const { return edges_[int64_t{column} * bins_ + bin]; }

 private:
  int columns_, bins_;
  int64_t capacity_, rows_ = 0;
  std::vector<float> edges_;
  Buffer memory_;
  uint8_t* bytes_;
};

// The histogram engine of both stumps and trees: adds amounts[i] to the bins of row rows[i] in each column of a panel.
template <class Cell>
void accumulate(const uint8_t* panel, const int32_t* rows, const Cell* amounts, int64_t count, Cell* histogram) {
  constexpr int kAhead = 24;
  for (int64_t i = 0; i < count; ++i) {
    if (i + kAhead < count) __builtin_prefetch(panel + int64_t{rows[i + kAhead]} * kPanel);
    const uint8_t* bins = panel + int64_t{rows[i]} * kPanel;
    const Cell amount = amounts[i];
#pragma GCC unroll 16
    for (int c = 0; c < kPanel; ++c) histogram[size_t{bins[c]} * kPanel + c] += amount;
  }
}

}  // namespace gcade
