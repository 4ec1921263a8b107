#include "register/coordinates.h"

#include "core/parallel.h"
#include "core/require.h"

namespace gcade::registration {
namespace {

// Both images of a pair are seen through the atlas's own range of intensities, stretched to 0..255.
Pyramid windowed(const Grid<int16_t>& image, const Grid<int16_t>& atlas) {
  const auto range = std::minmax_element(atlas.values.begin(), atlas.values.end());
  const int low = *range.first, width = std::max(*range.second - low, 1);
  const float scale = 255 / static_cast<float>(width);
  return make_pyramid(tabulate(
      image.sides, [&](Index at) { return scale * static_cast<float>(std::clamp(image[at] - low, 0, width)); }));
}

}  // namespace

Field standard_coordinates(const Grid<int16_t>& scan, const std::vector<Atlas>& atlases, int mrf_levels, int threads) {
  require(!atlases.empty(), "standardised coordinates need an atlas");
  require(mrf_levels >= 0 && mrf_levels <= kPyramidLevels, "mrf_levels must be from 0 to 8");
  Index nodes = scan.sides;
  for (auto& side : nodes) side = side / kNodeStep + 2;
  std::vector<Field> fields(atlases.size());
  parallel_for(static_cast<int64_t>(atlases.size()), threads, [&](int64_t index) {
    const Atlas& atlas = atlases[index];
    const Transform transform =
        register_pair(windowed(scan, atlas.image), windowed(atlas.image, atlas.image), mrf_levels);
    fields[index] = tabulate(nodes, [&](Index node) {
      const Vec point = transform(kNodeStep * to_vec(node) - splat(0.5f));
      return point + atlas.offsets.interpolated(1.0f / kNodeStep * (point + splat(0.5f)));
    });
  });
  return tabulate(nodes, [&](Index node) {
    Vec sum;
    for (const Field& field : fields) sum = sum + field[node];
    return 1 / static_cast<float>(fields.size()) * sum;
  });
}

}  // namespace gcade::registration
