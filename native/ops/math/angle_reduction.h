// Writes an angle as a whole number of quarter turns plus r, with |r| at most about pi / 4.
#pragma once

#include "ops/math/double_word.h"
#include "ops/math/exponent.h"
#include "ops/math/polynomial.h"

namespace ndb::lanes {

// Below this, three words of pi / 2 suffice even for the angle closest to one of its multiples.
template <class V>
constexpr Element<V> kModerateAngle = kIsDouble<V> ? 0x1p40 : 0x1p17;

template <class V>
struct ReducedAngle {
  UnsignedBits<V> quarters;  // only the last two bits count
  DoubleWord<V> r;
};

// For x from zero to kModerateAngle.
template <class V>
NDB_LANE ReducedAngle<V> reduce_moderate_angle(V x) {
  const auto quarters = Whole<V>::nearest_product(x, splat<V>(M_2_PI));
  const V n = quarters.value();
  const V exact = cancelling_fma(n, -term<HalfPi, 0, V>(), x);
  const DoubleWord<V> second = full_product(n, -term<HalfPi, 1, V>());
  const DoubleWord<V> sum = ordered_sum(exact, second.high);
  return {quarters.last_bits(), {sum.high, sum.low + fma(n, -term<HalfPi, 2, V>(), second.low)}};
}

// 64 binary digits of 2 / pi, starting with the one worth 2^-place.
NDB_LANE uint64_t two_over_pi_from(int place) {
  static constexpr TwoOverPiDigits kDigits;
  const int word = (place + 63) / 64;
  const int shift = (place + 63) % 64;
  return kDigits.words[word] << shift | kDigits.words[word + 1] >> 1 >> (63 - shift);
}

// Payne and Hanek's method, for finite x from kModerateAngle on: the leading digits of 2 / pi only
// add whole turns to the product with x, so they are skipped.
NDB_LANE ReducedAngle<double> reduce_huge_angle(double x) {
  constexpr uint64_t kFraction = (uint64_t{1} << 52) - 1;
  const __uint128_t integer = (unsigned_bits(x) & kFraction) + kFraction + 1;
  const int exponent = static_cast<int>(unsigned_bits(x) >> 52) - 1075;

  // Fixed point: two bits of quarter turns, then 126 of fraction.
  const __uint128_t product = (integer * two_over_pi_from(exponent - 1) << 64) +
                              integer * two_over_pi_from(exponent + 63) +
                              (integer * two_over_pi_from(exponent + 127) >> 64);
  const auto nearest = static_cast<uint64_t>((product + (__uint128_t{1} << 125)) >> 126);
  const auto rest = static_cast<__int128_t>(product << 2);

  const auto first = static_cast<double>(static_cast<int64_t>(rest >> 76));
  const auto second = static_cast<double>(static_cast<int64_t>(rest >> 24 & kFraction));
  const auto third = static_cast<double>(static_cast<int64_t>(rest & 0xffffff));
  DoubleWord<double> fraction = ordered_sum(first * 0x1p-52, second * 0x1p-104);
  fraction.low += third * 0x1p-128;
  const DoubleWord<double> r = full_product(fraction, term<HalfPi, 0, double>());
  return {nearest, {r.high, fma<double>(fraction.high, term<HalfPi, 1, double>(), r.low)}};
}

}  // namespace ndb::lanes
