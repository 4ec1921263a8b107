// Telling CT in Hounsfield units from everything else.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace gcade {

// The lowest value that CT measures, and the highest with which scanners pad.
constexpr int kAirHu = -1024, kPaddingHu = -1500;

// A scan's sample is every so many voxels along each axis: 32 to 63 of them, or all of a shorter one.
constexpr int sample_step(int length) { return std::max(length / 32, 1); }

// A stated modality other than CT settles it. Otherwise the intensities do: only Hounsfield units have air or fat well
// below zero. MR, PET, rescaled CT and CT stored with an offset have neither, and signed maps (phase, subtraction)
// reach as far below air as they like.
bool is_hounsfield(const std::vector<double>& sample, const std::string& modality);

}  // namespace gcade
