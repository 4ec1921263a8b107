// Differences of Gaussians, Hessian measures and the optimum scale.
#include "features/families.h"

namespace gcade {

int gaussian_slot(int sigma_vox) {
  return kGaussianSlots + (sigma_vox <= kOptimumScales ? sigma_vox - 1 : octaves_above_one(sigma_vox) + 2);
}

namespace {

// The smoothed block, with a rim of one voxel for central differences.
Patch<float> gaussian(Block& block, int sigma_vox) {
  return block.shared<float>(gaussian_slot(sigma_vox), [&](Buffer& out) {
    const Box box = block.box().grown(1);
    const int64_t row = round_up(box.size(2), kRun), plane = row * box.size(1);
    float* values = out.reserve<float>(plane * box.size(0));
    const int octave = octaves_above_one(sigma_vox) - 2;
    if (octave >= 0 && Pyramid::sigma_of(octave) == sigma_vox) {
      block.scan().pyramid.smooth(octave, box, values, plane, row);
    } else {
      const Filter filter = Filter::gaussian(sigma_vox * sigma_vox);
      filter_box(block.scan().levels, filter, filter, filter, box, values, plane, row);
    }
    return patch_at<float>(values, box.low, plane, row);
  });
}

}  // namespace

void difference_of_gaussians(Block& block, int sigma_vox, Runs runs, Outputs out) {
  kernels().subtract_floats(gaussian(block, sigma_vox), gaussian(block, 2 * sigma_vox), runs, out[0]);
}

void hessian_measures(Block& block, int sigma_vox, Runs runs, Outputs out) {
  kernels().hessian(gaussian(block, sigma_vox), static_cast<float>(sigma_vox), runs, out);
}

void optimum_scale(Block& block, int, Runs runs, Outputs out) {
  Patch<float> smooth[kOptimumScales];
  for (int sigma_vox = 1; sigma_vox <= kOptimumScales; ++sigma_vox) smooth[sigma_vox - 1] = gaussian(block, sigma_vox);
  kernels().optimum_scale(smooth, runs, out);
}

}  // namespace gcade
