// Python's frozen records as the core's structs. Their fields have the same names.
#pragma once

#include <optional>

#include "bindings/arrays.h"
#include "gcade/model.h"
#include "gcade/volume.h"

namespace gcade {

// None is the type's empty value.
template <class T>
T field(py::handle record, const char* name) {
  return record.attr(name).cast<std::optional<T>>().value_or(T());
}

inline Geometry geometry_of(py::handle record) {
  return {field<Point>(record, "spacing_mm"), field<Point>(record, "origin_mm"),
          field<std::array<double, 9>>(record, "direction")};
}

// The arguments of Python's Geometry.
inline py::tuple fields_of(const Geometry& geometry) {
  return py::make_tuple(py::tuple(py::cast(geometry.spacing_mm)), py::tuple(py::cast(geometry.origin_mm)),
                        py::tuple(py::cast(geometry.direction)));
}

inline Intensity intensity_of(py::handle record) {
  return {field<double>(record, "low"), field<double>(record, "high"), field<std::vector<double>>(record, "landmarks"),
          field<std::string>(record, "modality"), field<bool>(record, "inverted")};
}

inline Calibration calibration_of(py::handle record) {
  Calibration calibration{
      field<double>(record, "slope"), field<double>(record, "intercept"), {}, field<double>(record, "fp_per_scan")};
  for (const py::handle point : record.attr("points")) {
    calibration.points.push_back({field<double>(point, "fp_per_scan"), field<double>(point, "threshold")});
  }
  return calibration;
}

}  // namespace gcade
