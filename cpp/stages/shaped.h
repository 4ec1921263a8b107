// The shape of each candidate at its own scale.
#pragma once

#include "boost/table.h"
#include "detect/maxima.h"
#include "features/scan.h"
#include "stages/marks.h"

namespace gcade {

// For each peak, a row of `width` measures and its refined LPS centre.
struct Measures {
  std::vector<float> rows;
  std::vector<Point> centers_mm;
  int64_t width;

  Matrix matrix() const { return {rows.data(), static_cast<int64_t>(centers_mm.size()), width}; }
};

// The measures of describe/describe.h, followed by the standardised x, y and z if `placed`.
Measures measure(Scan& scan, const Geometry& geometry, const SparseView& likelihood, const std::vector<int32_t>& peaks,
                 bool placed, int threads);

// Large lesions are irregular. A mark beside one is part of it if no background lies on the line between them.
// `rows` are the marks' measures. The test borrows the levels and keeps what it needs of the rest.
PartTest lobe_test(Levels levels, const Geometry& geometry, const std::vector<Mark>& marks, Matrix rows);

}  // namespace gcade
