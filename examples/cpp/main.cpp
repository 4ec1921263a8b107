// Runs a trained `auto` model on a scan with the core alone, and prints the findings as CSV. See docs/cpp.md.
#include <gcade/detector.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <thread>

#include "metaimage.h"
#include "model_file.h"

int main(int count, char** arguments) {
  if (count != 3) {
    std::fputs("Usage: detect MODEL.gcade SCAN.mha\n", stderr);
    return 2;
  }
  const char* subject = arguments[1];
  try {
    const gcade::Detector detector(read_model(subject));
    subject = arguments[2];
    const MetaImage scan(subject);
    const auto findings = detector.detect(scan.volume(), std::max<int>(std::thread::hardware_concurrency(), 1));
    std::puts("coordX,coordY,coordZ,probability,diameter_mm,passes");
    for (const auto& [center_mm, probability, diameter_mm, passes] : findings) {
      std::printf("%.12g,%.12g,%.12g,%.12g,%.12g,%d\n", center_mm[0], center_mm[1], center_mm[2], probability,
                  diameter_mm, passes);
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "Cannot use %s: %s.\n", subject, error.what());
    return 2;
  }
}
