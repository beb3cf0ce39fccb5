// A root is the nearest entry of a table that has 60 bits, turned by a small angle. Integers give
// that angle exactly, so a part's error is little more than that of its last rounding.
#include "cpu/fourier/roots.h"

#include <algorithm>
#include <numbers>
#include <utility>

namespace ndb::cpu::fourier {
namespace {

constexpr int64_t kSteps = 512;  // around the circle
constexpr int kFractionBits = 62;
constexpr int64_t kOne = int64_t{1} << kFractionBits;
constexpr __int128 kPi = 0xC90F'DAA2'2168'C235;  // times kOne

// Taylor's series of exp(2πi step / kSteps) in fixed point, for the first octant.
constexpr std::array<int64_t, 2> cosine_and_sine(int64_t step) {
  const __int128 angle = kPi * 2 * step / kSteps;
  std::array<int64_t, 2> sums{};
  int64_t term = kOne;
  for (int power = 0; term != 0; ++power) {
    sums[power % 2] += power % 4 < 2 ? term : -term;
    term = static_cast<int64_t>((term * angle / (power + 1) + kOne / 2) >> kFractionBits);
  }
  return sums;
}

struct Entry {
  Complex<double> high, low;
};

constexpr Entry entry_at(int64_t step) {
  constexpr int64_t kQuarter = kSteps / 4;
  const int64_t within = step % kQuarter;
  auto [re, im] = cosine_and_sine(std::min(within, kQuarter - within));
  if (within > kQuarter / 2) std::swap(re, im);
  for (int64_t turn = 0; turn < step / kQuarter; ++turn) re = -std::exchange(im, re);
  const auto high = [](int64_t part) { return static_cast<double>(part) / kOne; };
  const auto low = [&](int64_t part) {
    return high(part - static_cast<int64_t>(static_cast<double>(part)));
  };
  return {{high(re), high(im)}, {low(re), low(im)}};
}

constexpr auto kTable = [] {
  std::array<Entry, kSteps + 1> table;
  for (int64_t step = 0; step <= kSteps; ++step) table[step] = entry_at(step);
  return table;
}();

}  // namespace

Roots::Roots(int64_t order, bool inverse)
    : order_(order),
      inverse_(inverse),
      steps_per_power_(kSteps / static_cast<double>(order)),
      radians_per_unit_(2 * std::numbers::pi / kSteps / static_cast<double>(order)) {}

Complex<double> Roots::at(int64_t power, double offset) const {
  const int64_t step =
      static_cast<int64_t>(static_cast<double>(2 * power) * steps_per_power_ + 1) / 2;
  const double angle = static_cast<double>(power * kSteps - step * order_) * radians_per_unit_;
  const double square = angle * angle;
  // exp(i angle) - 1
  const Complex<double> change{square * (-0.5 + square * (1.0 / 24 - square * (1.0 / 720))),
                               angle + angle * square * (-1.0 / 6 + square * (1.0 / 120))};
  const auto& [high, low] = kTable[step];
  const Complex<double> root = (high - offset) + (low + high * change);
  return inverse_ ? root : conjugate(root);
}

}  // namespace ndb::cpu::fourier
