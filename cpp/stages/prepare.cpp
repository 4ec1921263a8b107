#include "stages/prepare.h"

#include "detect/resample.h"
#include "features/scan.h"
#include "stages/grid.h"
#include "stages/intensity.h"
#include "stages/modality.h"

namespace gcade {
namespace {

constexpr Sample sample_type(const uint8_t*) { return Sample::kUint8; }
constexpr Sample sample_type(const int16_t*) { return Sample::kInt16; }
constexpr Sample sample_type(const uint16_t*) { return Sample::kUint16; }
constexpr Sample sample_type(const int32_t*) { return Sample::kInt32; }
constexpr Sample sample_type(const float*) { return Sample::kFloat32; }
constexpr Sample sample_type(const double*) { return Sample::kFloat64; }

template <class T>
StridedVolume strided(const T* voxels, const Index& shape) {
  require(voxels != nullptr, "the volume has no voxels");
  constexpr int kBytes = sizeof(T);
  const int64_t row = int64_t{shape[2]} * kBytes;
  return {reinterpret_cast<const char*>(voxels), sample_type(voxels), kBytes, shape, {shape[1] * row, row, kBytes}};
}

StridedVolume reoriented(const StridedVolume& volume, const Reorientation& view) {
  StridedVolume turned = volume;
  turned.shape = view.shape;
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t stride = volume.strides[view.axes[axis]];
    if (view.flipped[axis]) turned.data += (view.shape[axis] - 1) * stride;
    turned.strides[axis] = view.flipped[axis] ? -stride : stride;
  }
  return turned;
}

template <class Pointer>
std::vector<double> sample_of(const StridedVolume& volume) {
  const auto& [nz, ny, nx] = volume.shape;
  const auto& strides = volume.strides;
  std::vector<double> sample;
  for (int z = 0; z < nz; z += sample_step(nz))
    for (int y = 0; y < ny; y += sample_step(ny))
      for (int x = 0; x < nx; x += sample_step(nx))
        sample.push_back(*reinterpret_cast<Pointer>(volume.data + z * strides[0] + y * strides[1] + x * strides[2]));
  return sample;
}

Index checked_shape(const Index& scan, const WideShape& grid) {
  Index shape;
  double voxels = 1;
  for (int axis = 0; axis < 3; ++axis) {
    require(std::min<int64_t>(scan[axis], grid[axis]) >= kMinSideVox,
            "the scan is too thin to hold a 3D lesion: it needs 3 voxels along each axis, on the model's grid too");
    voxels *= static_cast<double>(grid[axis]);
    require(voxels <= Scan::kMaxVoxels, "the scan would have 2^31 voxels or more on the model's grid: crop it");
    shape[axis] = static_cast<int>(grid[axis]);
  }
  return shape;
}

}  // namespace

Prepared prepare(const Volume& volume, double voxel_mm, const Intensity& intensity, int threads) {
  check(volume.geometry);
  const Reorientation view = reorient(volume.geometry, volume.shape_zyx);
  const ModelGrid grid = model_grid(view, voxel_mm);
  const Index shape = checked_shape(view.shape, grid.shape);
  const auto [source, sample] = std::visit(
      [&](auto voxels) {
        const StridedVolume turned = reoriented(strided(voxels, volume.shape_zyx), view);
        return std::pair(turned, sample_of<decltype(voxels)>(turned));
      },
      volume.voxels);
  const bool for_ct = intensity.landmarks.empty();
  const Knots knots = knots_of(intensity, for_ct ? std::vector<double>() : landmarks_of(sample));
  Prepared prepared{grid.geometry, shape, std::vector<Level>(Box{{}, shape}.voxels())};
  require(
      resample(source, grid.step, make_ramp(knots.intensities, knots.levels), {prepared.levels.data(), shape}, threads),
      "the volume has voxels that are NaN or infinite: give them the background's value");
  require(suits(intensity, sample, volume.modality),
          for_ct ? "the model is for CT in Hounsfield units, but the scan is not"
                 : "the scan is not of the modality that the model was trained on");
  return prepared;
}

}  // namespace gcade
