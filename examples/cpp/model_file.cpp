#include "model_file.h"

#include <zip.h>

#include <cstring>
#include <memory>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace {

using nlohmann::json;

constexpr int kNewestFormat = 1;
constexpr size_t kMaxBytes = size_t{512} << 20;

std::string read_member(zip_t* archive, const std::string& name) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen(archive, name.c_str(), 0), zip_fclose);
  if (!file) throw std::runtime_error("it has no member " + name);
  std::string bytes;
  char chunk[1 << 16];
  // libzip compares the checksum when a read reaches the end.
  while (const zip_int64_t count = zip_fread(file.get(), chunk, sizeof chunk)) {
    if (count < 0 || bytes.size() > kMaxBytes) throw std::runtime_error("its member " + name + " is damaged");
    bytes.append(chunk, count);
  }
  return bytes;
}

// Arrays are little-endian, as are all the processors that gcade supports.
template <class T>
std::vector<T> read_array(zip_t* archive, const json& array) {
  const std::string bytes = read_member(archive, array.at("$array"));
  std::vector<T> values(bytes.size() / sizeof(T));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(T));
  return values;
}

template <class T>
T or_empty(const json& value) {
  return value.is_null() ? T() : value.get<T>();
}

gcade::Ensemble read_ensemble(zip_t* archive, const json& trees) {
  return {trees.at("depth"), read_array<int32_t>(archive, trees.at("columns")),
          read_array<float>(archive, trees.at("thresholds")), read_array<float>(archive, trees.at("leaves"))};
}

std::vector<gcade::Atlas> read_atlases(zip_t* archive, const json& stored) {
  std::vector<gcade::Atlas> atlases;
  for (size_t k = 0; !stored.is_null() && k < stored.at("images").size(); ++k) {
    const json &image = stored.at("images").at(k), &offsets = stored.at("offsets_mm").at(k);
    const std::array<int, 4> nodes = offsets.at("shape");
    atlases.push_back({image.at("shape").get<std::array<int, 3>>(),
                       {nodes[1], nodes[2], nodes[3]},
                       read_array<int16_t>(archive, image),
                       read_array<float>(archive, offsets)});
  }
  return atlases;
}

void require_auto(const json& manifest) {
  if (manifest.at("format") != "gcade-model") throw std::runtime_error("it is not a gcade model");
  if (manifest.at("version") > kNewestFormat) {
    throw std::runtime_error("its format " + manifest.at("version").dump() + " is newer than this program");
  }
  const json &model = manifest.at("model"), &preparation = model.at("preparation");
  if (const json& recipe = model.at("record").at("recipe"); recipe != "auto") {
    throw std::runtime_error("its recipe is " + recipe.dump() + ", and the core alone runs only \"auto\"");
  }
  if (preparation.value("interpolation", "linear") != "linear" || !preparation.value("organ", json()).is_null()) {
    throw std::runtime_error("it resamples tricubically or searches in an organ, which the core alone does not do");
  }
}

}  // namespace

gcade::Model read_model(const char* path) {
  const std::unique_ptr<zip_t, decltype(&zip_discard)> file(zip_open(path, ZIP_RDONLY, nullptr), zip_discard);
  zip_t* archive = file.get();
  if (!archive) throw std::runtime_error("it is missing, damaged, or not a gcade model");
  const json manifest = json::parse(read_member(archive, "manifest.json"));
  require_auto(manifest);
  const json& stored = manifest.at("model");
  gcade::Model model;

  const json &preparation = stored.at("preparation"), &intensity = preparation.at("intensity");
  model.voxel_mm = preparation.at("voxel_mm");
  model.intensity = {intensity.at("low"), intensity.at("high"),
                     or_empty<std::vector<double>>(intensity.at("landmarks")),
                     or_empty<std::string>(intensity.at("modality")), intensity.at("inverted")};
  model.atlases = read_atlases(archive, preparation.at("atlases"));

  const json& proposer = stored.at("proposer");
  for (const json& layer : proposer.at("layers")) {
    model.layers.push_back({read_ensemble(archive, layer.at("ensemble")), layer.at("threshold"), layer.at("removed")});
  }
  model.min_height = proposer.at("min_height");

  const json& rescorer = stored.at("rescorer");
  model.classifier = read_ensemble(archive, rescorer.at("classifier"));
  model.sizer = read_ensemble(archive, rescorer.at("sizer"));
  model.merge_mm = rescorer.at("merge_mm");

  const json& calibration = stored.at("calibration");
  model.calibration = {calibration.at("slope"), calibration.at("intercept"), {}, calibration.at("fp_per_scan")};
  for (const json& point : calibration.at("points")) {
    model.calibration.points.push_back({point.at("fp_per_scan"), point.at("threshold")});
  }
  return model;
}
