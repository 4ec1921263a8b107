// Measures of candidates that do not depend on direction and follow each candidate's own size.
#pragma once

#include <string>

#include "detect/maxima.h"

namespace gcade {

const std::vector<std::string>& measure_names();

// For each peak of the likelihood, writes a row of measures and the refined centre [z, y, x]. Lesions are taken to
// be brighter than what surrounds them. The volume needs two voxels along each axis.
void describe(Levels levels, const SparseView& likelihood, const int32_t* peaks, int64_t count, float* rows,
              float* centres, int threads);

}  // namespace gcade
