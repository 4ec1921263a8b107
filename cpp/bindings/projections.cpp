#include "detect/projections.h"

#include "bindings/arrays.h"

namespace gcade {

void bind_projections(py::module_& module) {
  module.def("project", [](const Array<Level>& levels, const Array<int32_t>& voxels, int threads) {
    require(voxels.ndim() == 1, "voxels must be a list of offsets");
    Array<Level> strips({voxels.size(), py::ssize_t{kPatchSide}, py::ssize_t{kViews * kPatchSide}});
    without_gil([&, source = view_of(levels), out = strips.mutable_data()] {
      project(source, voxels.data(), voxels.size(), out, threads);
    });
    return strips;
  });
}

}  // namespace gcade
