// Moves whole numbers into and out of a float's exponent. It uses neither integer conversions nor
// arithmetic shifts, which AVX2 lacks for 64 bits.
#pragma once

#include "ops/lanes.h"

namespace ndb::lanes {

template <class V>
constexpr int kFractionBits = kIsDouble<V> ? 52 : 23;
template <class V>
constexpr int kExponentBias = kIsDouble<V> ? 1023 : 127;
template <class V>
constexpr Element<V> kSmallestNormal = kIsDouble<V> ? 0x1p-1022 : 0x1p-126;
// Floats from here to twice this are spaced by one, so their last bits spell an integer.
template <class V>
constexpr Element<V> kUnitSpaced = kIsDouble<V> ? 0x1p52 : 0x1p23;

template <class V>
NDB_LANE UnsignedBits<V> unsigned_bits(V x) {
  return bit_cast<UnsignedBits<V>>(x);
}

// A whole number of size below kUnitSpaced / 4, readable both as a float and as bits.
template <class V>
class Whole {
 public:
  NDB_LANE static Whole nearest(V x) { return Whole(x + offset()); }
  NDB_LANE static Whole nearest_product(V a, V b) { return Whole(fma(a, b, offset())); }

  NDB_LANE V value() const { return shifted_ - offset(); }
  // Only the last bits are the number's.
  NDB_LANE UnsignedBits<V> last_bits() const { return unsigned_bits(shifted_) - kExponentBias<V>; }
  // These two hold where the result is a normal number.
  NDB_LANE V power_of_two() const {
    return bit_cast<V>(unsigned_bits(shifted_) << kFractionBits<V>);
  }
  NDB_LANE V power_of_half() const {
    return bit_cast<V>(2 * unsigned_bits(splat<V>(1)) - unsigned_bits(power_of_two()));
  }

 private:
  NDB_LANE explicit Whole(V shifted) : shifted_(shifted) {}
  NDB_LANE static V offset() { return splat<V>(1.5 * kUnitSpaced<V> + kExponentBias<V>); }

  V shifted_;
};

// x * 2^exponent, rounded once, for x near one and up to twice the range of normal exponents.
template <class V>
NDB_LANE V scale_widely(V x, V exponent) {
  const auto half = Whole<V>::nearest_product(exponent, splat<V>(0.5));
  return x * half.power_of_two() * Whole<V>::nearest(exponent - half.value()).power_of_two();
}

// The number significand * 2^exponent, with the significand between sqrt(1/2) and sqrt(2).
template <class V>
struct Factored {
  V significand;
  V exponent;
};

// For positive normal x.
template <class V>
NDB_LANE Factored<V> factor(V x) {
  const auto lowest = unsigned_bits(splat<V>(0.7071067811865476));
  const auto carried = unsigned_bits(x) + (unsigned_bits(splat<V>(1)) - lowest);
  const auto fraction = carried & (unsigned_bits(splat<V>(kSmallestNormal<V>)) - 1);
  const auto biased = (carried >> kFractionBits<V>) | unsigned_bits(splat<V>(kUnitSpaced<V>));
  return {bit_cast<V>(fraction + lowest),
          bit_cast<V>(biased) - splat<V>(kUnitSpaced<V> + kExponentBias<V>)};
}

// For positive finite x.
template <class V>
NDB_LANE Factored<V> factor_widely(V x) {
  const auto subnormal = x < splat<V>(kSmallestNormal<V>);
  const Factored<V> parts = factor(select(subnormal, x * splat<V>(kUnitSpaced<V>), x));
  return {parts.significand, select(subnormal, parts.exponent - kFractionBits<V>, parts.exponent)};
}

// Whether `factor` was given a positive normal number in every lane: anything else leaves an
// exponent out of range. So do the numbers in the outermost binades.
template <class V>
NDB_LANE bool all_ordinary(Factored<V> x) {
  return all_below(abs(x.exponent), splat<V>(kExponentBias<V> - 1));
}

}  // namespace ndb::lanes
