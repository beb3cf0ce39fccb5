// Distributions that turn a fixed number of random words into floats, in any lane type. Element i
// takes the draw's word i, where a word is as wide as the float.
// A file of kernels defines NDB_WITHOUT_FMA first, so that every processor gives one stream.
#pragma once

#include "ops/formulas/exponential.h"
#include "ops/formulas/representation.h"
#include "ops/formulas/trigonometric.h"

namespace ndb::random {

template <class V>
using Word = lanes::UnsignedBits<V>;

template <class V>
constexpr int kWordBits = 8 * sizeof(lanes::Element<V>);

// The gap between uniform numbers, which is that between the floats just below one.
template <class V>
constexpr lanes::Element<V> kUniformStep = lanes::kIsDouble<V> ? 0x1p-53 : 0x1p-24;

// The word over 2^kWordBits, rounded once. AVX2 cannot convert such integers, so each half is
// written into the fraction of a float that is spaced as its last bit is worth.
template <class V>
NDB_LANE V as_fraction(Word<V> word) {
  constexpr int kHalf = kWordBits<V> / 2;
  constexpr double kHalfWorth = 1.0 / (uint64_t{1} << kHalf);
  const V coarse = lanes::splat<V>(lanes::kUnitSpaced<V> * kHalfWorth);
  const V fine = lanes::splat<V>(lanes::kUnitSpaced<V> * kHalfWorth * kHalfWorth);
  const V high = lanes::bit_cast<V>(word >> kHalf | lanes::unsigned_bits(coarse));
  const V low = lanes::bit_cast<V>(word << kHalf >> kHalf | lanes::unsigned_bits(fine));
  return (high - coarse) + (low - fine);
}

// In [0, 1): the word's first 24 or 53 bits, exactly.
template <class V>
NDB_LANE V unit_uniform(Word<V> word) {
  constexpr int kSpare = kWordBits<V> - lanes::kFractionBits<V> - 1;
  return as_fraction<V>(word >> kSpare << kSpare);
}

// In (0, 1). Small values keep every bit of the word, so their logarithms reach far into a tail.
template <class V>
NDB_LANE V open_uniform(Word<V> word) {
  return lanes::at_most(as_fraction<V>(word | 1), lanes::splat<V>(1 - kUniformStep<V>));
}

struct Uniform {
  template <class V>
  NDB_LANE static lanes::Mask<V> accepts(V low, V high) {
    return (low <= high) & (high - low < lanes::infinity<V>());
  }

  template <class V>
  NDB_LANE static V apply(Word<V> word, V low, V high) {
    const V x = low + unit_uniform<V>(word) * (high - low);
    if (lanes::all_below(x, high)) return x;
    return lanes::select(x < high, x, lanes::NextAfter::apply(high, low));
  }
};

// Box and Muller's method, which gives two numbers for two words.
struct Normal {
  // Elements pair up this far apart, so that no vector width needs a shuffle.
  static constexpr int kPairDistance = 64;

  template <class V>
  struct Two {
    V first;
    V second;
  };

  template <class V>
  NDB_LANE static lanes::Mask<V> accepts(V /*mean*/, V deviation) {
    return deviation >= 0;
  }

  template <class V>
  NDB_LANE static Two<V> standard(Word<V> first, Word<V> second) {
    const V log = lanes::LogReduction<V>(lanes::factor(open_uniform<V>(first))).natural();
    const V radius = lanes::sqrt(-2 * log);
    // The last two bits pick a quarter turn, and the first ones an angle about it.
    const V centred = (unit_uniform<V>(second) - lanes::splat<V>(0.5)) + kUniformStep<V> / 2;
    const lanes::DoubleWord<V> angle{centred * lanes::splat<V>(M_PI_2), V{}};
    return {radius * lanes::Cos::of(second, angle), radius * lanes::Sin::of(second, angle)};
  }
};

// In float64, whatever the dtype of the probability.
struct Bernoulli {
  template <class V>
  NDB_LANE static lanes::Mask<V> accepts(V probability) {
    return (probability >= 0) & (probability <= 1);
  }

  template <class V>
  NDB_LANE static lanes::Mask<V> apply(Word<V> word, V probability) {
    return unit_uniform<V>(word) < probability;
  }
};

}  // namespace ndb::random
