#include "detect/regions.h"

#include <numeric>

#include "core/parallel.h"

namespace gcade {
namespace {

SparseRows threshold_block(const Scan& scan, View<const bool> region, const Box& box, const Selection& selection,
                           const std::vector<float>& low, const std::vector<float>& high) {
  constexpr int kBatch = 64, kStride = (kBatch + 1) * kRun;
  const auto length = [&](const Run& run) { return std::min(kRun, box.high[2] - run.x); };
  const auto outside = [&](const Run& run) { return !std::memchr(&region(run.z, run.y, run.x), true, length(run)); };
  std::vector<Run> runs = runs_of(box);
  if (region.data) runs.erase(std::remove_if(runs.begin(), runs.end(), outside), runs.end());
  SparseRows found;
  if (runs.empty()) return found;
  Block& block = Block::start(scan);
  block.focus(runs);
  thread_local Buffer memory;
  float* values = memory.reserve<float>(low.size() * kStride);
  for (size_t first = 0; first < runs.size(); first += kBatch) {
    const int count = static_cast<int>(std::min<size_t>(kBatch, runs.size() - first));
    selection.compute(block, {&runs[first], count}, values, kStride);
    uint8_t passes[kBatch * kRun];
    std::fill_n(passes, count * kRun, 1);
    for (size_t k = 0; k < low.size(); ++k) {
      const float *column = values + k * kStride, least = low[k], most = high[k];
#pragma omp simd
      for (int i = 0; i < count * kRun; ++i) passes[i] &= (column[i] >= least) & (column[i] <= most);
    }
    const uint8_t* end = passes + count * kRun;
    for (const uint8_t* at = passes; (at = static_cast<const uint8_t*>(std::memchr(at, 1, end - at))); ++at) {
      const int i = static_cast<int>(at - passes), lane = i % kRun;
      const Run& run = runs[first + i / kRun];
      const int64_t voxel = scan.levels.offset(run.z, run.y, run.x + lane);
      if (lane >= length(run) || (region.data && !region.data[voxel])) continue;
      found.voxels.push_back(static_cast<int32_t>(voxel));
      for (size_t k = 0; k < low.size(); ++k) found.values.push_back(values[k * kStride + i]);
    }
  }
  return found;
}

}  // namespace

SparseRows threshold_features(Scan& scan, View<const bool> region, const Selection& selection,
                              const std::vector<float>& low, const std::vector<float>& high, int threads) {
  const size_t width = selection.features().size();
  require(width > 0 && low.size() == width && high.size() == width, "each feature needs a low and a high threshold");
  require(!region.data || region.shape == scan.levels.shape, "the region must have the volume's shape");
  selection.prepare(scan, threads);
  const Tiling blocks(scan.levels.box(), kBlockShape);
  std::vector<SparseRows> found(blocks.size());
  parallel_for(blocks.size(), threads,
               [&](int64_t b) { found[b] = threshold_block(scan, region, blocks[b], selection, low, high); });

  // Slabs of blocks follow one another in the volume, so each is put in order by itself.
  const int64_t per_slab = blocks.size() / blocks.counts()[0];
  std::vector<size_t> starts(blocks.counts()[0] + 1);
  for (int64_t b = 0; b < blocks.size(); ++b) starts[b / per_slab + 1] += found[b].voxels.size();
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  SparseRows all{std::vector<int32_t>(starts.back()), std::vector<float>(starts.back() * width)};
  parallel_for(blocks.counts()[0], threads, [&](int64_t slab) {
    std::vector<std::pair<int32_t, const float*>> rows;
    for (int64_t b = slab * per_slab; b < (slab + 1) * per_slab; ++b) {
      for (size_t i = 0; i < found[b].voxels.size(); ++i)
        rows.emplace_back(found[b].voxels[i], &found[b].values[i * width]);
    }
    std::stable_sort(rows.begin(), rows.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
    for (size_t i = 0; i < rows.size(); ++i) {
      all.voxels[starts[slab] + i] = rows[i].first;
      std::copy_n(rows[i].second, width, &all.values[(starts[slab] + i) * width]);
    }
  });
  return all;
}

std::vector<int32_t> label_regions(const SparseView& map) {
  map.check();
  // Union-find in which a parent never follows its child.
  std::vector<int32_t> parent(map.size);
  const auto root = [&](int32_t i) {
    while (parent[i] != i) i = parent[i] = parent[parent[i]];
    return i;
  };
  const int64_t steps[] = {int64_t{map.shape[1]} * map.shape[2], map.shape[2], 1};
  int32_t behind[3] = {};
  for (int32_t i = 0; i < map.size; ++i) {
    parent[i] = i;
    const Index index = map.index_of(i);
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t neighbour = map.voxels[i] - steps[axis];
      while (map.voxels[behind[axis]] < neighbour) ++behind[axis];
      if (index[axis] == 0 || map.voxels[behind[axis]] != neighbour) continue;
      const int32_t own = root(i), other = root(behind[axis]);
      parent[std::max(own, other)] = std::min(own, other);
    }
  }
  std::vector<int32_t> labels(map.size);
  for (int32_t i = 0, count = 0; i < map.size; ++i) labels[i] = parent[i] == i ? count++ : labels[parent[i]];
  return labels;
}

}  // namespace gcade
