#include <cstring>

#include "bindings/arrays.h"
#include "register/pyramid.h"
#include "register/tree_mrf.h"

namespace gcade {
namespace {

using registration::Grid;
using registration::kLabels;

// A copy of an array [z, y, x], or of one [z, y, x, k] where each Voxel is k numbers.
template <class Voxel, class Number>
Grid<Voxel> to_grid(const Array<Number>& array) {
  constexpr py::ssize_t kNumbers = sizeof(Voxel) / sizeof(Number);
  require(array.size() > 0, "an array is empty");
  require(kNumbers == 1 || (array.ndim() == 4 && array.shape(3) == kNumbers), "an array's last axis is wrong");
  Grid<Voxel> grid(kNumbers == 1 ? shape_of(array) : shape_of(py::array(array[py::make_tuple(py::ellipsis(), 0)])));
  std::memcpy(static_cast<void*>(grid.values.data()), array.data(), array.nbytes());
  return grid;
}

Array<Level> block_means(const Array<Level>& levels, int step, int threads) {
  const Levels view = view_of(levels);
  const auto means = without_gil([&] { return registration::block_means(view, step, threads); });
  return Array<Level>(means.sides, means.values.data());
}

// The MRF's two steps by themselves, for the tests: each node's parent and its label.
auto label_grid(const Array<float>& tissue, const Array<uint16_t>& costs, uint16_t weight) {
  const auto nodes = to_grid<float>(tissue);
  const auto given = to_grid<std::array<uint16_t, kLabels>>(costs);
  require(given.sides == nodes.sides, "give costs for every node");
  std::vector<registration::Costs> rows(nodes.size());
  for (size_t i = 0; i < rows.size(); ++i) std::copy_n(given.values[i].begin(), kLabels, rows[i].begin());
  const auto tree = registration::spanning_tree(nodes);
  std::vector<int64_t> parents(tree.size());
  for (const auto& [node, parent] : tree) parents[node] = parent;
  return std::pair(parents, registration::solve_tree(std::move(rows), tree, weight));
}

}  // namespace

void bind_registration(py::module_& module) {
  module.def("block_means", &block_means);
  module.def("label_grid", &label_grid);
}

}  // namespace gcade
