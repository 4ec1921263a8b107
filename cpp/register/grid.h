// Small dense grids of numbers or vectors, and trilinear interpolation in them. All of registration works in voxels
// of the coarse images, with axes in the order z, y, x.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "core/box.h"

namespace gcade::registration {

struct Vec {
  float z = 0, y = 0, x = 0;
};

inline Vec operator+(Vec a, Vec b) { return {a.z + b.z, a.y + b.y, a.x + b.x}; }
inline Vec operator-(Vec a, Vec b) { return {a.z - b.z, a.y - b.y, a.x - b.x}; }
inline Vec operator*(float scale, Vec a) { return {scale * a.z, scale * a.y, scale * a.x}; }
inline float dot(Vec a, Vec b) { return a.z * b.z + a.y * b.y + a.x * b.x; }
inline Vec splat(float value) { return {value, value, value}; }
inline Vec to_vec(Index at) {
  return {static_cast<float>(at[0]), static_cast<float>(at[1]), static_cast<float>(at[2])};
}

inline int64_t count_of(Index sides) { return Box{{}, sides}.voxels(); }

// Calls visit(at) for every index below `sides`, in memory order.
template <class Visit>
void for_each_index(Index sides, Visit visit) {
  for (int z = 0; z < sides[0]; ++z)
    for (int y = 0; y < sides[1]; ++y)
      for (int x = 0; x < sides[2]; ++x) visit(Index{z, y, x});
}

// Every side is at least 1.
template <class T>
struct Grid {
  Index sides{1, 1, 1};
  std::vector<T> values;

  explicit Grid(Index grid_sides = {1, 1, 1}) : sides(grid_sides), values(count_of(sides)) {}

  int64_t size() const { return static_cast<int64_t>(values.size()); }
  int64_t offset(Index at) const { return (int64_t{at[0]} * sides[1] + at[1]) * sides[2] + at[2]; }
  T& operator[](Index at) { return values[offset(at)]; }
  const T& operator[](Index at) const { return values[offset(at)]; }
  Vec center() const { return 0.5f * (to_vec(sides) - splat(1)); }

  // Whether the point lies in one of the voxels.
  bool holds(Vec point) const {
    const Vec end = to_vec(sides) - splat(0.5f);
    return std::min({point.z, point.y, point.x}) >= -0.5f && point.z <= end.z && point.y <= end.y && point.x <= end.x;
  }

  // The value at any point, NaN included: borders repeat the edge voxel.
  T interpolated(Vec point) const {
    const Bracket z(point.z, sides[0]), y(point.y, sides[1]), x(point.x, sides[2]);
    const auto mix = [](T low, T high, float share) { return low + share * (high - low); };
    const auto along_x = [&](int plane, int row) {
      const T* start = &(*this)[{plane, row, 0}];
      return mix(start[x.low], start[x.high], x.share);
    };
    const auto along_y = [&](int plane) { return mix(along_x(plane, y.low), along_x(plane, y.high), y.share); };
    return mix(along_y(z.low), along_y(z.high), z.share);
  }

 private:
  struct Bracket {
    int low, high;
    float share;

    Bracket(float position, int side) {
      position = position > 0 ? std::min(position, static_cast<float>(side)) : 0;
      low = std::min(static_cast<int>(position), side - 1);
      high = std::min(low + 1, side - 1);
      share = position - static_cast<float>(low);
    }
  };
};

// The grid of value(at) over every index below `sides`.
template <class Value>
auto tabulate(Index sides, Value value) {
  Grid<decltype(value(sides))> grid(sides);
  auto next = grid.values.begin();
  for_each_index(sides, [&](Index at) { *next++ = value(at); });
  return grid;
}

// How many blocks of `side` voxels cover each axis.
inline Index blocks_over(Index sides, int side) {
  for (auto& count : sides) count = ceil_div(count, side);
  return sides;
}

// Voxel k of a grid that is `factor` times coarser is centred at k * factor + (factor - 1) / 2 of the fine one.
inline Vec to_fine(Vec coarse, float factor) { return factor * (coarse + splat(0.5f)) - splat(0.5f); }
inline Vec to_coarse(Vec fine, float factor) { return to_fine(fine, 1 / factor); }

using Image = Grid<float>;
using Field = Grid<Vec>;

}  // namespace gcade::registration
