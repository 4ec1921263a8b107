// Discrete AdaBoost on decision stumps. A row's weight is its cost times exp(-y F), so the cost enters once.
#pragma once

#include "boost/forest.h"

namespace gcade {

class StumpBooster {
 public:
  // Borrows the table. Costs are finite and not negative, and each class has some.
  StumpBooster(const Table& table, const bool* positive, const double* costs, int threads);

  // The stump with the least weighted error. Its gain is its vote.
  Tree step();

 private:
  // Rows of one class, with their own histograms. The cut into parts depends on the data alone, so the order of every
  // sum is the same at any thread count.
  struct Part {
    bool positive;
    std::vector<int32_t> rows;
    std::vector<double> weights;
    std::vector<uint8_t> goes_right;
    double side_weight[2];
    int64_t right_count;
    // The histograms lag one step: they are still to be multiplied by `factor` and given these rows' amounts.
    double factor;
    int64_t pending_count;
    std::vector<int32_t> pending_rows;
    std::vector<double> pending_amounts;
  };
  struct Cut {
    double margin;  // Half the total weight less the error.
    int column, bin;
    bool right_is_positive;
  };

  double* histogram(int panel, size_t part) const;
  void update_histogram(int panel, size_t part);
  Cut best_cut(int panel, double positive_excess) const;
  void reweight(Part& part, const double (&side_factor)[2], bool rebuild);

  const Table& table_;
  int threads_;
  std::vector<Part> parts_;
  Buffer memory_;
  double* histograms_;
  double class_weight_[2] = {}, drift_ = 1;
};

}  // namespace gcade
