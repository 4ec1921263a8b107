// An ensemble of complete binary trees of one depth, whose leaves are summed. A stump is a tree of depth 1.
#pragma once

#include "boost/table.h"

namespace gcade {

// One tree in heap order: 2^depth - 1 nodes and 2^depth leaves. A value above the threshold goes right.
struct Tree {
  std::vector<int32_t> columns;
  std::vector<float> thresholds, leaves, gains;
};

class Forest {
 public:
  // The arrays hold the trees one after another. Throws unless they fit together, so any Forest is safe to run.
  Forest(int depth, std::vector<int32_t> columns, std::vector<float> thresholds, std::vector<float> leaves);

  // The distinct columns that the trees read, ascending.
  const std::vector<int>& inputs() const { return inputs_; }
  // Makes these the inputs. They must ascend and include the present ones.
  void read_from(std::vector<int> inputs);
  // No sample scores below this.
  float lowest() const { return lowest_; }

  // Input k of sample i is values[k * stride + i]. Reads and writes whole runs.
  void predict(const float* values, int64_t stride, int n, float* scores) const;
  void predict(Matrix rows, float* scores, int threads) const;

 private:
  int depth_;
  std::vector<int> inputs_;
  std::vector<int32_t> places_;  // Each node's column, as a position in `inputs_`.
  std::vector<float> thresholds_, leaves_;
  float lowest_ = 0;
};

}  // namespace gcade
