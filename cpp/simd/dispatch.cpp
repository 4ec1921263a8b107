#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include "simd/kernels.h"

namespace gcade {

extern const Kernels kernels_baseline, kernels_avx2, kernels_avx512;

namespace {

// The tables that this processor can run, best last.
std::vector<const Kernels*> supported() {
  std::vector<const Kernels*> tables{&kernels_baseline};
#ifdef GCADE_X86
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2")) {
    tables.push_back(&kernels_avx2);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
      tables.push_back(&kernels_avx512);
    }
  }
#endif
  return tables;
}

const Kernels& choose() {
  const auto tables = supported();
  const char* wanted = std::getenv("GCADE_SIMD");
  if (!wanted || !*wanted) return *tables.back();
  std::string names;
  for (const Kernels* table : tables) {
    if (std::string(wanted) == table->name) return *table;
    names += (names.empty() ? "" : ", ") + std::string(table->name);
  }
  throw std::invalid_argument("GCADE_SIMD is '" + std::string(wanted) + "', but this processor runs only: " + names);
}

}  // namespace

const Kernels& kernels() {
  static const Kernels& chosen = choose();
  return chosen;
}

}  // namespace gcade
