#include "register/tree_mrf.h"

#include <cmath>
#include <cstdlib>
#include <functional>
#include <queue>
#include <tuple>

namespace gcade::registration {
namespace {

// The lower envelope of cones of slope `weight` along the label axis with this stride, in two sweeps.
template <int kStride>
void relax(Costs& costs, int32_t weight) {
  for (int start = 0; start < kLabels; start += kStride * kLabelSide) {
    int32_t* slab = costs.data() + start;
    for (int i = kStride; i < kStride * kLabelSide; ++i) slab[i] = std::min(slab[i], slab[i - kStride] + weight);
    for (int k = kLabelSide - 2; k >= 0; --k)
      for (int i = k * kStride; i < (k + 1) * kStride; ++i) slab[i] = std::min(slab[i], slab[i + kStride] + weight);
  }
}

// The best label of a subtree's root when its parent has the label `beside`, which wins a tie.
int best_label(const Costs& costs, int beside, int32_t weight) {
  const Index from = displacement_of(beside);
  int best = beside;
  int64_t least = costs[beside];
  for (int label = 0; label < kLabels; ++label) {
    if (costs[label] >= least) continue;
    const Index to = displacement_of(label);
    const auto distance = std::abs(to[0] - from[0]) + std::abs(to[1] - from[1]) + std::abs(to[2] - from[2]);
    if (const auto cost = costs[label] + weight * distance; cost < least) least = cost, best = label;
  }
  return best;
}

}  // namespace

Tree spanning_tree(const Image& nodes) {
  // Prim's algorithm. Of equal edges the one offered first wins, which keeps the tree shallow in flat regions.
  using Offer = std::tuple<float, int64_t, int64_t, int64_t>;
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
  std::vector<bool> joined(nodes.size());
  const std::array<int64_t, 3> strides{nodes.offset({1, 0, 0}), nodes.offset({0, 1, 0}), 1};
  Tree tree;
  int64_t offered = 0;
  offers.emplace(0.0f, offered++, 0, 0);
  while (!offers.empty()) {
    const auto [difference, rank, node, parent] = offers.top();
    offers.pop();
    if (joined[node]) continue;
    joined[node] = true;
    tree.push_back({node, parent});
    for (int axis = 0; axis < 3; ++axis)
      for (const int way : {-1, 1}) {
        const int64_t index = node / strides[axis] % nodes.sides[axis] + way, next = node + way * strides[axis];
        if (index >= 0 && index < nodes.sides[axis] && !joined[next])
          offers.emplace(std::abs(nodes.values[next] - nodes.values[node]), offered++, next, node);
      }
  }
  return tree;
}

std::vector<int> solve_tree(std::vector<Costs> costs, const Tree& tree, int32_t weight) {
  // Leaves to root: costs[node] becomes the least cost of the node's whole subtree for each label, less a constant.
  for (auto edge = tree.rbegin(); edge + 1 != tree.rend(); ++edge) {
    Costs message = costs[edge->node];
    relax<1>(message, weight);
    relax<kLabelSide>(message, weight);
    relax<kLabelSide * kLabelSide>(message, weight);
    Costs& parent = costs[edge->parent];
    for (int label = 0; label < kLabels; ++label) parent[label] += message[label] - message[0];
  }
  std::vector<int> labels(costs.size(), kLabels / 2);
  for (const auto& [node, parent] : tree)
    labels[node] = best_label(costs[node], labels[parent], node == parent ? 0 : weight);
  return labels;
}

}  // namespace gcade::registration
