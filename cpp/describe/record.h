// A candidate's row of measures. The code that measures also names the columns, so the two cannot disagree.
#pragma once

#include <string>
#include <vector>

#include "describe/tensor.h"

namespace gcade {

class Record {
 public:
  explicit Record(float* row) : next_(row) {}
  explicit Record(std::vector<std::string>& names) : names_(&names) {}

  // Later measures are named family/kind/size.
  void begin(const char* family, int size = -1) { family_ = family, size_ = size; }

  void add(const char* kind, float value, int part = -1) {
    if (!names_) {
      *next_++ = value;
      return;
    }
    names_->push_back(std::string(family_) + "/" + kind + (part < 0 ? "" : std::to_string(part)) +
                      (size_ < 0 ? "" : "/" + std::to_string(size_)));
  }

  // How a cloud lies round the origin, in units of `scale`. `blur` is the variance of each point's own extent.
  void add_shape(const Cloud& cloud, float scale, float blur) {
    const Axes axes = cloud.covariance().axes();
    float extent[3];
    for (int k = 0; k < 3; ++k) extent[k] = std::sqrt(std::max(axes.value[k], 0.f) + blur);
    add("length", extent[0] / scale);
    add("thickness", extent[2] / scale);
    add("width-to-length", extent[1] / extent[0]);
    add("thickness-to-length", extent[2] / extent[0]);
    add("thickness-to-width", extent[2] / extent[1]);
    add("fill", cloud.mass / (extent[0] * extent[1] * extent[2]));
    add("offset", cloud.mean().length() / scale);
  }

 private:
  float* next_ = nullptr;
  std::vector<std::string>* names_ = nullptr;
  const char* family_ = "";
  int size_ = -1;
};

}  // namespace gcade
