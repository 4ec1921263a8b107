#include "register/deformable.h"

#include <cstdlib>
#include <cstring>
#include <functional>
#include <utility>

#include "register/tree_mrf.h"

namespace gcade::registration {
namespace {

constexpr int kPatchVoxels = kPatch * kPatch * kPatch;
constexpr int kWindow = kPatch + 2 * kReach;

// The penalties are shares of the noise: what a patch's best match leaves unexplained, on average, plus a floor. So
// images that resemble each other are free to deform, and those that do not keep close to the affine map.
constexpr int32_t kNoiseFloor = 100;
constexpr int32_t kSmoothnessDivisor = 8;  // for each voxel of disagreement between a node and its parent
constexpr int32_t kInertiaDivisor = 100;   // for each squared voxel of a node's own displacement

// On a coarse level with fewer voxels than this, a patch would reach across most of the image.
constexpr int64_t kFewestVoxels = 8000;

using Bytes = Grid<uint8_t>;

// value(point) over `sides`, or over a whole patch where that is more, and `margin` further voxels all round.
template <class Value>
Bytes to_bytes(Index sides, int margin, Value value) {
  for (int& side : sides) side = std::max(side, kPatch) + 2 * margin;
  const Vec first = splat(static_cast<float>(-margin));
  return tabulate(sides, [&](Index at) { return static_cast<uint8_t>(value(first + to_vec(at)) + 0.5f); });
}

// Copies `planes` squares of kPatch^2 voxels, one behind the other along z, into contiguous memory.
void gather(const Bytes& image, Index corner, int planes, uint8_t* out) {
  const uint8_t* first = &image[corner];
  const int64_t row = image.sides[2], plane = image.sides[1] * row;
  for (int z = 0; z < planes; ++z)
    for (int y = 0; y < kPatch; ++y) std::memcpy(out + (z * kPatch + y) * kPatch, first + z * plane + y * row, kPatch);
}

// The sum of absolute differences between the scan's patch at `corner` and the atlas's at every displacement. `atlas`
// has a margin of kReach. Once a column is gathered, each patch in it is 64 contiguous bytes, and the sum vectorises.
void patch_costs(const Bytes& scan, const Bytes& atlas, Index corner, Costs& costs) {
  uint8_t patch[kPatchVoxels], columns[kLabelSide * kLabelSide][kWindow * kPatch * kPatch];
  gather(scan, corner, kPatch, patch);
  for (int yx = 0; yx < kLabelSide * kLabelSide; ++yx)
    gather(atlas, {corner[0], corner[1] + yx / kLabelSide, corner[2] + yx % kLabelSide}, kWindow, columns[yx]);
  for (int z = 0; z < kLabelSide; ++z)
    for (int yx = 0; yx < kLabelSide * kLabelSide; ++yx) {
      const uint8_t* other = columns[yx] + z * kPatch * kPatch;
      int sum = 0;
      for (int i = 0; i < kPatchVoxels; ++i) sum += std::abs(patch[i] - other[i]);
      costs[z * kLabelSide * kLabelSide + yx] = sum;
    }
}

// The displacements that best match the patches of `scan` to `warped`, the atlas on the scan's grid with a margin.
// `tissue` has a value for each node. A node that is not `shown` by the atlas has no cost of its own.
Field label_nodes(const Bytes& scan, const Bytes& warped, const Image& tissue, const Bytes& shown) {
  std::vector<Costs> costs(tissue.size());
  int64_t unexplained = 0, matched = 0;
  for_each_index(tissue.sides, [&](Index node) {
    if (!shown[node]) return;
    Index corner;
    for (int axis = 0; axis < 3; ++axis) corner[axis] = std::min(node[axis] * kPatch, scan.sides[axis] - kPatch);
    Costs& own = costs[tissue.offset(node)];
    patch_costs(scan, warped, corner, own);
    unexplained += *std::min_element(own.begin(), own.end());
    ++matched;
  });
  const int32_t noise = kNoiseFloor + static_cast<int32_t>(unexplained / std::max<int64_t>(matched, 1));
  Costs inertia;
  for (int label = 0; label < kLabels; ++label) {
    const auto [z, y, x] = displacement_of(label);
    inertia[label] = noise * (z * z + y * y + x * x) / kInertiaDivisor;
  }
  for (Costs& own : costs) std::transform(own.begin(), own.end(), inertia.begin(), own.begin(), std::plus<>());
  const std::vector<int> labels = solve_tree(std::move(costs), spanning_tree(tissue), noise / kSmoothnessDivisor);
  return tabulate(tissue.sides, [&](Index node) { return to_vec(displacement_of(labels[tissue.offset(node)])); });
}

// Warps one level of the atlas by `transform`, labels the control grid of that level, and composes the two.
void refine(const Image& scan, const Image& atlas, float factor, Transform& transform) {
  const Index nodes = blocks_over(scan.sides, kPatch);
  const auto center = [](Index node) { return to_fine(to_vec(node), kPatch); };
  const auto in_atlas = [&](Vec point) { return to_coarse(transform(to_fine(point, factor)), factor); };
  const Bytes ours = to_bytes(scan.sides, 0, [&](Vec point) { return scan.interpolated(point); });
  const Bytes theirs = to_bytes(scan.sides, kReach, [&](Vec point) { return atlas.interpolated(in_atlas(point)); });
  const Image tissue = tabulate(nodes, [&](Index node) { return scan.interpolated(center(node)); });
  const Bytes shown = tabulate(nodes, [&](Index node) { return uint8_t{atlas.holds(in_atlas(center(node)))}; });
  const Field steps = label_nodes(ours, theirs, tissue, shown);

  // Labels are whole voxels, and the tree leaves most neighbours unjoined. A binomial filter mends both.
  transform.displacements = tabulate(nodes, [&](Index node) {
    Vec step;
    for_each_index({2, 2, 2}, [&](Index corner) {
      step = step + factor / 8 * steps.interpolated(to_vec(node) + to_vec(corner) - splat(0.5f));
    });
    return step + transform.displacement(to_fine(to_vec(node), kPatch * factor) + step);
  });
  transform.node_spacing = kPatch * factor;
}

}  // namespace

Transform register_pair(const Pyramid& scan, const Pyramid& atlas, int levels) {
  Transform transform{fit_affine(scan, atlas), Field()};
  for (int level = levels - 1; level >= 0; --level)
    if (level == 0 || scan[level].size() >= kFewestVoxels)
      refine(scan[level], atlas[level], factor_of(level), transform);
  return transform;
}

}  // namespace gcade::registration
