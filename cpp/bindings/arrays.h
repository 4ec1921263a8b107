// NumPy arrays as the core's views, and back.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "core/require.h"
#include "core/view.h"

namespace gcade {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

inline Index shape_of(const py::array& array) {
  require(array.ndim() == 3, "an array must have three axes");
  Index shape;
  for (int axis = 0; axis < 3; ++axis) {
    require(array.shape(axis) <= INT32_MAX / 2, "an array is too long");
    shape[axis] = static_cast<int>(array.shape(axis));
  }
  return shape;
}

template <class T>
View<const T> view_of(const Array<T>& array) {
  return {array.data(), shape_of(array)};
}

template <class T>
std::vector<T> to_vector(const Array<T>& array) {
  return {array.data(), array.data() + array.size()};
}

// Hands the vector's memory to NumPy.
template <class T>
Array<T> to_array(std::vector<T> values) {
  auto* owned = new std::vector<T>(std::move(values));
  return Array<T>(owned->size(), owned->data(),
                  py::capsule(owned, [](void* p) { delete static_cast<std::vector<T>*>(p); }));
}

template <class Work>
auto without_gil(Work work) {
  const py::gil_scoped_release released;
  return work();
}

}  // namespace gcade
