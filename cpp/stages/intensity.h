// From a scan's intensities to the levels that features are computed on. `sample` is that of stages/modality.h.
#pragma once

#include "gcade/model.h"

namespace gcade {

// Far enough above the last landmark to stay apart from it in single precision, on any scan.
constexpr double kLeastStandardHigh = 1.1;

void check(const Intensity& intensity);

// Whether the scan is of the kind that the model learnt from.
bool suits(const Intensity& intensity, const std::vector<double>& sample, const std::string& modality);

// The lowest intensity, then percentiles of the voxels brighter than the mean (Nyul and Udupa), strictly rising.
std::vector<double> landmarks_of(std::vector<double> sample);

// Rising intensities of a scan, and the levels that they map to.
struct Knots {
  std::vector<float> intensities, levels;
};

// `own` are the scan's landmarks, if the model has any.
Knots knots_of(const Intensity& intensity, std::vector<double> own);

}  // namespace gcade
