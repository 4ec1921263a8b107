#include "stages/modality.h"

#include <cmath>

namespace gcade {

bool is_hounsfield(const std::vector<double>& sample, const std::string& modality) {
  if (!modality.empty() && modality != "CT") return false;
  const auto count = [&](double low, double high) {
    double found = 0;
    for (const double value : sample) found += value >= low && value < high;
    return found;
  };
  double lowest = HUGE_VAL;
  for (const double value : sample) lowest = std::min(lowest, value);
  const double size = static_cast<double>(sample.size()), above = std::nextafter(lowest, HUGE_VAL);
  const double above_floor = std::max(count(above, HUGE_VAL), 1.0);
  const auto share = [&](double low, double high) { return count(low, high) / size; };
  const auto share_above_floor = [&](double low, double high) {
    return count(std::max(low, above), high) / above_floor;
  };

  if (share_above_floor(-HUGE_VAL, -50) < 0.001 && share(std::max(-kAirHu - 150.0, above), -kAirHu + 150) > 0.1) {
    return false;  // Tissue lies near 1024, and only the padding is negative.
  }
  const double air = lowest <= kPaddingHu ? share_above_floor(kAirHu - 200, -400) : share(kAirHu - 200, -400);
  if (air > 0.001) return share_above_floor(-HUGE_VAL, kAirHu - 200) < 0.2 * air;
  const double fat = share(-200, -30);
  return modality == "CT" ? fat > 0 : fat > 0.02 && share(-200, 400) > 0.9;
}

}  // namespace gcade
