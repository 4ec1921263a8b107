#include "describe/describe.h"

#include "core/parallel.h"
#include "core/require.h"
#include "describe/blob.h"

namespace gcade {
namespace {

Vector measure(Levels levels, const SparseView& likelihood, int32_t peak, Record record) {
  const Vector start = measure_support(likelihood, levels.index_of(peak), record);
  const Blob blob = find_blob(levels, start);
  record.begin("blob");
  record.add("radius", blob.radius);
  record.add("background", blob.background);
  record.add("contrast", blob.contrast);
  record.add("core", blob.background + blob.contrast);
  record.add("contrast-by-radius", blob.contrast * blob.radius);
  record.add("shift", (blob.centre - start).length() / blob.radius);
  measure_region(blob, measure_shells(blob, record), record);
  return blob.centre;
}

}  // namespace

const std::vector<std::string>& measure_names() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> found;
    const Level empty[8] = {};
    measure({empty, {2, 2, 2}}, {{2, 2, 2}, nullptr, nullptr, 0}, 0, Record(found));
    return found;
  }();
  return names;
}

void describe(Levels levels, const SparseView& likelihood, const int32_t* peaks, int64_t count, float* rows,
              float* centres, int threads) {
  require(*std::min_element(levels.shape.begin(), levels.shape.end()) >= 2,
          "a volume needs two voxels along each axis");
  likelihood.check();
  const size_t width = measure_names().size();
  parallel_for(count, threads, [&](int64_t i) {
    require(peaks[i] >= 0 && peaks[i] < levels.size(), "a voxel is outside the volume");
    const Vector centre = measure(levels, likelihood, peaks[i], Record(rows + i * width));
    centres[3 * i] = centre.z, centres[3 * i + 1] = centre.y, centres[3 * i + 2] = centre.x;
  });
}

}  // namespace gcade
