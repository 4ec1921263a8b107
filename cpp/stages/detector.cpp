#include "gcade/detector.h"

#include "describe/describe.h"
#include "detect/evaluate.h"
#include "stages/atlas.h"
#include "stages/grid.h"
#include "stages/intensity.h"
#include "stages/operating.h"
#include "stages/peaks.h"
#include "stages/prepare.h"
#include "stages/shaped.h"

namespace gcade {
namespace {

Forest forest_of(const Ensemble& trees) { return {trees.depth, trees.columns, trees.thresholds, trees.leaves}; }

Cascade cascade_of(const std::vector<VoxelLayer>& given) {
  require(!given.empty(), "there is no voxel ensemble");
  std::vector<Layer> layers;
  for (const VoxelLayer& layer : given) layers.push_back({forest_of(layer.ensemble), layer.threshold, layer.removed});
  return Cascade(std::move(layers));
}

}  // namespace

struct Detector::Stages {
  explicit Stages(Model given)
      : model(std::move(given)),
        cascade(cascade_of(model.layers)),
        classifier(forest_of(model.classifier)),
        sizer(forest_of(model.sizer)) {
    require(model.voxel_mm >= kMinVoxelMm && model.voxel_mm <= kMaxVoxelMm,
            "the voxel size is not from 0.001 to 100 mm");
    check(model.intensity);
    check(model.calibration);
  }

  std::vector<Mark> rescore(Scan& scan, const Geometry& geometry, const SparseView& likelihood, int threads) const {
    const bool placed =
        std::max(classifier.inputs().back(), sizer.inputs().back()) >= std::ptrdiff_t(measure_names().size());
    const Peaks peaks = peaks_of(likelihood, model.min_height, threads);
    const Measures measures = measure(scan, geometry, likelihood, peaks.voxels, placed, threads);
    std::vector<float> scores(peaks.voxels.size()), roots(scores.size());
    classifier.predict(measures.matrix(), scores.data(), threads);
    sizer.predict(measures.matrix(), roots.data(), threads);
    std::vector<Mark> marks;
    for (size_t i = 0; i < scores.size(); ++i) {
      marks.push_back(
          {measures.centers_mm[i], scores[i], diameter_of(roots[i], static_cast<float>(geometry.spacing_mm[0]))});
    }
    return merge(marks, model.merge_mm, lobe_test(scan.levels, geometry, marks, measures.matrix()));
  }

  const Model model;
  const Cascade cascade;
  const Forest classifier, sizer;
};

Detector::Detector(Model model) : stages_(std::make_shared<Stages>(std::move(model))) {}

std::vector<Finding> Detector::detect(const Volume& volume, int threads) const {
  require(threads >= 1, "threads must be at least 1");
  const Model& model = stages_->model;
  const Prepared prepared = prepare(volume, model.voxel_mm, model.intensity, threads);
  const Levels levels{prepared.levels.data(), prepared.shape};
  const Coordinates coordinates =
      model.atlases.empty()
          ? Coordinates()
          : locate(levels, model.voxel_mm, atlas_block_vox(model.voxel_mm), model.atlases, kMrfLevels, threads);
  Scan scan(levels, coordinates.grid());

  auto [voxels, values] = sift(scan, stages_->cascade, {}, threads);
  const SparseView likelihood{levels.shape, voxels.data(), values.data(), static_cast<int64_t>(voxels.size())};
  kernels().logistic(values.data(), values.data(), likelihood.size);

  const double threshold = threshold_of(model.calibration);
  std::vector<Finding> findings;
  for (const Mark& mark : stages_->rescore(scan, prepared.geometry, likelihood, threads)) {
    const double probability = probability_of(model.calibration, mark.score);
    findings.push_back({mark.center_mm, probability, mark.diameter_mm, probability >= threshold});
  }
  return findings;
}

}  // namespace gcade
