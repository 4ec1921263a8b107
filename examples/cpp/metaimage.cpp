#include "metaimage.h"

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>

namespace {

using Header = std::map<std::string, std::string>;

Header read_header(std::istream& file) {
  Header header;
  for (std::string key, equals, value;
       file >> key >> equals >> std::ws && equals == "=" && std::getline(file, value);) {
    header[key] = value;
    if (key == "ElementDataFile") return header;
  }
  throw std::runtime_error("it is missing, or not a MetaImage file");
}

template <class T, size_t kCount>
std::array<T, kCount> numbers(Header& header, const std::string& key) {
  std::istringstream text(header[key]);
  std::array<T, kCount> values{};
  for (T& value : values) text >> value;
  if (!text) throw std::runtime_error("its " + key + " is not " + std::to_string(kCount) + " numbers");
  return values;
}

}  // namespace

MetaImage::MetaImage(const char* path) {
  std::ifstream file(path, std::ios::binary);
  Header header = read_header(file);
  if (header["NDims"] != "3" || header["ElementDataFile"] != "LOCAL" || header["CompressedData"] == "True" ||
      header["BinaryDataByteOrderMSB"] == "True") {
    throw std::runtime_error("it is not one uncompressed little-endian 3D volume: write it with SimpleITK.WriteImage");
  }
  const auto size = numbers<int, 3>(header, "DimSize");
  const auto axes = numbers<double, 9>(header, "TransformMatrix");
  volume_.shape_zyx = {size[2], size[1], size[0]};
  volume_.geometry.spacing_mm = numbers<double, 3>(header, "ElementSpacing");
  volume_.geometry.origin_mm = numbers<double, 3>(header, "Offset");
  for (int k = 0; k < 9; ++k) volume_.geometry.direction[k] = axes[k % 3 * 3 + k / 3];  // The file has axes in rows.
  volume_.modality = Header{{"MET_MOD_CT", "CT"}, {"MET_MOD_MR", "MR"}}[header["Modality"]];

  const auto read = [&](auto zero) {
    using Voxel = decltype(zero);
    const std::streamsize bytes = std::filesystem::file_size(path) - file.tellg();
    if (1.0 * size[0] * size[1] * size[2] * sizeof(Voxel) != static_cast<double>(bytes)) {
      throw std::runtime_error("its voxels do not fill its DimSize");
    }
    const std::shared_ptr<Voxel[]> voxels(new Voxel[bytes / sizeof(Voxel)]);
    if (!file.read(reinterpret_cast<char*>(voxels.get()), bytes)) throw std::runtime_error("reading it failed");
    voxels_ = voxels;
    volume_.voxels = voxels.get();
  };
  const std::string& type = header["ElementType"];
  if (type == "MET_SHORT") {
    read(int16_t{});
  } else if (type == "MET_USHORT") {
    read(uint16_t{});
  } else if (type == "MET_FLOAT") {
    read(float{});
  } else {
    throw std::runtime_error("its voxels are " + type + ", not MET_SHORT, MET_USHORT or MET_FLOAT");
  }
}
