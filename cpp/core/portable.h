// Functions that give the same bits on every machine, which libm and <random> do not promise.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace gcade::portable {

constexpr double kLn2 = 0.6931471805599453;

inline double exp(double x) {
  x = std::clamp(x, -700.0, 700.0);
  const double twos = std::floor(x / kLn2 + 0.5), rest = x - twos * kLn2;
  double sum = 1;
  for (int k = 14; k > 0; --k) sum = 1 + sum * rest / k;
  return std::ldexp(sum, static_cast<int>(twos));
}

// For x > 0, by the series of 2 artanh((m - 1) / (m + 1)) for the mantissa m.
inline double log(double x) {
  int twos = 0;
  const double mantissa = std::frexp(x, &twos), t = (mantissa - 1) / (mantissa + 1);
  double sum = 0;
  for (int k = 35; k > 0; k -= 2) sum = 1.0 / k + sum * t * t;
  return 2 * t * sum + twos * kLn2;
}

// The SplitMix64 generator at position `counter`: any thread can draw any number of a stream.
inline uint64_t random_bits(uint64_t seed, uint64_t counter) {
  uint64_t bits = seed * 0xD1342543DE82EF95u + (counter + 1) * 0x9E3779B97F4A7C15u;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9u;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBu;
  return bits ^ (bits >> 31);
}

// Uniform on [0, 1).
inline float uniform(uint64_t seed, uint64_t counter) {
  return static_cast<float>(static_cast<int32_t>(random_bits(seed, counter) >> 40)) * 0x1p-24f;
}

}  // namespace gcade::portable
