#include <cmath>

#include "bindings/scan.h"
#include "features/dense.h"

namespace gcade {
namespace {

CoordinateGrid grid_of(const std::optional<Array<float>>& nodes, float first_vox, float step_vox) {
  if (!nodes) return {};
  require(nodes->ndim() == 4 && nodes->shape(0) == 3 && nodes->size() > 0 && nodes->size() <= INT32_MAX &&
              std::isfinite(first_vox) && step_vox > 0,
          "coordinates must be [3, z, y, x], with a positive step");
  CoordinateGrid grid{{}, first_vox, step_vox};
  const auto size = [&](int axis) { return static_cast<int>(nodes->shape(axis)); };
  for (int axis = 0; axis < 3; ++axis) grid.axes[axis] = {nodes->data(axis), {size(1), size(2), size(3)}};
  return grid;
}

}  // namespace

HeldScan::HeldScan(Array<Level> volume, std::optional<Array<float>> nodes, float first_vox, float step_vox)
    : levels(std::move(volume)),
      coordinates(std::move(nodes)),
      scan(view_of(levels), grid_of(coordinates, first_vox, step_vox)) {}

void bind_features(py::module_& module) {
  using namespace py::literals;
  py::list names, costs, needs;
  for (const Feature& feature : bank()) {
    names.append(feature.name), costs.append(feature.cost), needs.append(feature.needs.to_ullong());
  }
  module.attr("FEATURE_NAMES") = py::tuple(names);
  module.attr("FEATURE_COSTS") = py::tuple(costs);
  module.attr("FEATURE_NEEDS") = py::tuple(needs);
  module.attr("INTERMEDIATE_COSTS") = py::tuple(py::cast(slot_costs()));
  module.attr("IMAGE_FEATURES") = kImageFeatures;
  module.attr("TOP_LEVEL") = kTopLevel;
  module.attr("BLOCK_SHAPE") = py::tuple(py::cast(kBlockShape));

  py::class_<HeldScan>(module, "Scan")
      .def(py::init<Array<Level>, std::optional<Array<float>>, float, float>(), "levels"_a,
           "coordinates"_a = py::none(), "first_vox"_a = 0, "step_vox"_a = 1)
      .def_readonly("levels", &HeldScan::levels);

  module.def("feature_maps",
             [](HeldScan& held, std::vector<int> features, Index low, py::array_t<float, py::array::c_style> maps,
                float first_intensity, float step, int threads) {
               require(maps.ndim() == 4 && static_cast<size_t>(maps.shape(0)) == features.size(),
                       "there must be one map per feature");
               Box part{low, low};
               for (int axis = 0; axis < 3; ++axis) part.high[axis] += static_cast<int>(maps.shape(axis + 1));
               without_gil([&, out = maps.mutable_data()] {
                 compute_maps(held.scan, Selection(features), part, {first_intensity, step}, out, threads);
               });
             });
}

}  // namespace gcade
