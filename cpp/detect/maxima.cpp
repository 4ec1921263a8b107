#include "detect/maxima.h"

#include <cstdlib>

#include "core/parallel.h"
#include "core/require.h"

namespace gcade {
namespace {

// Finds the neighbours of ascending positions with a cursor in each of the nine rows round them.
class Neighbours {
 public:
  Neighbours(const SparseView& map, int64_t first) : map_(map) {
    for (int k = 0; k < 9; ++k) {
      steps_[k] = (int64_t{k / 3 - 1} * map.shape[1] + k % 3 - 1) * map.shape[2];
      cursors_[k] = std::lower_bound(map.voxels, map.voxels + map.size, map.voxels[first] + steps_[k] - 1) - map.voxels;
    }
  }

  // Calls visit(position, city-block distance) for the voxel itself and each neighbour that is present.
  template <class Visit>
  void around(int64_t position, Visit visit) {
    const auto [z, y, x] = map_.index_of(position);
    for (int k = 0; k < 9; ++k) {
      const int dz = k / 3 - 1, dy = k % 3 - 1;
      if (z + dz < 0 || z + dz >= map_.shape[0] || y + dy < 0 || y + dy >= map_.shape[1]) continue;
      const int64_t middle = map_.voxels[position] + steps_[k], last = middle + (x + 1 < map_.shape[2]);
      int64_t at = cursors_[k];
      while (at < map_.size && map_.voxels[at] < middle - (x > 0)) ++at;
      for (cursors_[k] = at; at < map_.size && map_.voxels[at] <= last; ++at) {
        visit(at, std::abs(dz) + std::abs(dy) + (map_.voxels[at] != middle));
      }
    }
  }

 private:
  const SparseView& map_;
  int64_t steps_[9], cursors_[9];
};

template <class Visit>
void for_neighbours(const SparseView& map, int threads, Visit visit) {
  constexpr int64_t kChunk = 4096;
  map.check();
  parallel_for((map.size + kChunk - 1) / kChunk, threads, [&](int64_t chunk) {
    Neighbours neighbours(map, chunk * kChunk);
    for (int64_t i = chunk * kChunk; i < std::min((chunk + 1) * kChunk, map.size); ++i) {
      neighbours.around(i, [&](int64_t other, int distance) { visit(i, other, distance); });
    }
  });
}

int64_t nearest_centroid(const SparseView& map, const std::vector<int64_t>& plateau) {
  double centroid[3] = {};
  for (const int64_t member : plateau) {
    for (int axis = 0; axis < 3; ++axis) centroid[axis] += map.index_of(member)[axis];
  }
  const auto rank = [&](int64_t member) {
    double sum = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const double apart = map.index_of(member)[axis] * static_cast<double>(plateau.size()) - centroid[axis];
      sum += apart * apart;
    }
    return std::pair(sum, member);
  };
  return *std::min_element(plateau.begin(), plateau.end(), [&](int64_t a, int64_t b) { return rank(a) < rank(b); });
}

}  // namespace

void SparseView::check() const {
  const int64_t total = Box{{}, shape}.voxels();
  for (int64_t i = 0; i < size; ++i) {
    require(voxels[i] > (i ? voxels[i - 1] : -1) && voxels[i] < total, "voxels must ascend within the volume");
  }
}

std::vector<float> smooth(const SparseView& map, int threads) {
  constexpr float kWeights[] = {8 / 64.f, 4 / 64.f, 2 / 64.f, 1 / 64.f};
  std::vector<float> out(map.size);
  for_neighbours(map, threads,
                 [&](int64_t i, int64_t other, int distance) { out[i] += kWeights[distance] * map.values[other]; });
  return out;
}

std::vector<int32_t> local_maxima(const SparseView& map, int threads) {
  enum : uint8_t { kHasHigher = 1, kHasEqual = 2, kVisited = 4 };
  std::vector<uint8_t> flags(map.size);
  for_neighbours(map, threads, [&](int64_t i, int64_t other, int distance) {
    flags[i] |=
        (map.values[other] > map.values[i]) * kHasHigher | (distance && map.values[other] == map.values[i]) * kHasEqual;
  });
  std::vector<int32_t> peaks;
  std::vector<int64_t> plateau;
  for (int64_t i = 0; i < map.size; ++i) {
    if (flags[i] == 0) peaks.push_back(static_cast<int32_t>(i));
    if (flags[i] != kHasEqual) continue;
    plateau = {i};
    flags[i] |= kVisited;
    bool highest = true;
    for (size_t next = 0; next < plateau.size(); ++next) {
      const int64_t member = plateau[next];
      highest &= !(flags[member] & kHasHigher);
      Neighbours(map, member).around(member, [&](int64_t other, int) {
        if (map.values[other] != map.values[i] || flags[other] & kVisited) return;
        flags[other] |= kVisited;
        plateau.push_back(other);
      });
    }
    if (highest) peaks.push_back(static_cast<int32_t>(nearest_centroid(map, plateau)));
  }
  std::sort(peaks.begin(), peaks.end());
  return peaks;
}

}  // namespace gcade
