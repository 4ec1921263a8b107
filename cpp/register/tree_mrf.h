// A Markov random field over displacements, solved exactly on a spanning tree of its nodes.
#pragma once

#include <vector>

#include "register/grid.h"

namespace gcade::registration {

// A label is a displacement of -kReach to kReach voxels on each axis, numbered in z, y, x order.
constexpr int kReach = 3;
constexpr int kLabelSide = 2 * kReach + 1;
constexpr int kLabels = kLabelSide * kLabelSide * kLabelSide;
using Costs = std::array<int32_t, kLabels>;

constexpr Index displacement_of(int label) {
  return {label / (kLabelSide * kLabelSide) - kReach, label / kLabelSide % kLabelSide - kReach,
          label % kLabelSide - kReach};
}

// A tree lists every node once, after its parent. The first is the root, and is its own parent.
struct Edge {
  int64_t node, parent;
};
using Tree = std::vector<Edge>;

// The minimum spanning tree of the 6-connected grid, where an edge weighs the difference of its two values. It joins
// like tissue first, so the displacement is free to change at the borders between organs.
Tree spanning_tree(const Image& nodes);

// The labels that minimise  sum over nodes of costs[node][label]  +  weight * sum over edges of the L1 distance between
// their displacements. Costs and weight are from 0 to 2^20.
std::vector<int> solve_tree(std::vector<Costs> costs, const Tree& tree, int32_t weight);

}  // namespace gcade::registration
