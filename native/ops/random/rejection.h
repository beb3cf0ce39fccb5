// Distributions that reject some of their attempts, in any lane type of float64. An attempt takes
// one block, so all lanes do the same work.
#pragma once

#include "ops/random/continuous.h"
#include "ops/random/philox.h"

namespace ndb::random {

// An element's blocks take turns between two variates, and block 0 is kept for gamma's factors.
constexpr uint64_t kFirstVariate = 1;
constexpr uint64_t kSecondVariate = 2;

// What a rejected attempt gives. Every other result is 0 or more.
constexpr double kRejectedAttempt = -1;

template <class V>
NDB_LANE V log_of_uniform(Word<V> word) {
  return lanes::LogReduction<V>(lanes::factor(open_uniform<V>(word))).natural();
}

// Marsaglia and Tsang's method (2000). Below 1, a variate is one of the next higher shape, times a
// uniform number to the power 1 / shape. That factor may underflow, so it is kept apart.
struct Gamma {
  template <class V>
  NDB_LANE static lanes::Mask<V> accepts(V shape, V scale) {
    return (shape >= 0) & (scale >= 0);
  }

  // The low word gives a normal's radius, and the halves of the other its angle and the test.
  template <class V>
  NDB_LANE static V attempt(Block<Word<V>> bits, V shape, V /*unused*/) {
    const V d = lanes::select(shape < 1, shape + 1, shape) - 1.0 / 3;
    const V z = Normal::standard<V>(bits.low, bits.high >> 2 << 34 | (bits.high & 3)).first;
    const V w = z / (3 * lanes::sqrt(d));
    // The cube of 1 + w, less 1. In this form the test stays accurate for a large shape.
    const V excess = w * (3 + w * (3 + w));
    const V log_cube = 3 * lanes::LogReduction<V>::of_one_plus(w).natural();
    const V log_test = log_of_uniform<V>(bits.high >> 32 << 32 | uint64_t{1} << 31);
    const auto rejects = (w <= -1) | (log_test > 0.5 * z * z + d * (log_cube - excess));
    return lanes::select(rejects, lanes::splat<V>(kRejectedAttempt),
                         d * ((1 + w) * (1 + w) * (1 + w)));
  }

  // The logarithm of the factor, times the shape.
  template <class V>
  NDB_LANE static V scaled_log_factor(Word<V> word, V shape) {
    return lanes::select(shape < 1, log_of_uniform<V>(word), V{});
  }

  template <class V>
  NDB_LANE static V factor(Word<V> word, V shape, double power = 1) {
    // The shape may be -0.0.
    return lanes::Exp::apply(scaled_log_factor(word, shape) * power / lanes::abs(shape));
  }
};

// x / (x + y) for two gamma variates. Only the ratio of their factors is formed, since both may
// underflow.
struct Beta {
  template <class V>
  NDB_LANE static lanes::Mask<V> accepts(V a, V b) {
    return (a > 0) & (b > 0) & (lanes::at_least(a, b) < lanes::infinity<V>());
  }

  template <class V>
  NDB_LANE static V ratio_of_factors(Block<Word<V>> bits, V a, V b) {
    const V least = lanes::at_most(a, b);
    return lanes::Exp::apply((Gamma::scaled_log_factor(bits.high, b) * (least / b) -
                              Gamma::scaled_log_factor(bits.low, a) * (least / a)) /
                             least);
  }
};

// A normal variate, over the root of a gamma variate whose mean is 1.
struct Student {
  template <class V>
  NDB_LANE static lanes::Mask<V> accepts(V freedom) {
    return freedom > 0;
  }

  // Beyond these limits the distribution no longer changes, and the formula would give NaN.
  template <class V>
  NDB_LANE static V shape(V freedom) {
    return lanes::at_least(lanes::at_most(freedom / 2, lanes::splat<V>(1e100)),
                           lanes::splat<V>(1e-100));
  }

  // `gamma` is without its factor.
  template <class V>
  NDB_LANE static V unfactored(Block<Word<V>> bits, V shape, V gamma) {
    return Normal::standard<V>(bits.low, bits.high).first * lanes::sqrt(shape / gamma);
  }
};

// Counts the rarer outcome: by inversion for a mean below 10, and from there by Hoermann's
// transformed rejection (1993).
struct Binomial {
  template <class V>
  NDB_LANE static lanes::Mask<V> accepts(V n, V p) {
    return (n >= 0) & (n < 0x1p53) & (lanes::floor(n) == n) & (p >= 0) & (p <= 1);
  }

  template <class V>
  NDB_LANE static V attempt(Block<Word<V>> bits, V n, V given) {
    const V p = lanes::at_most(given, 1 - given);
    const auto is_small = n * p < 10;
    V count{};
    if (lanes::any<V>(!is_small)) count = by_rejection(bits, n, p);
    if (lanes::any<V>(is_small))
      count =
          lanes::select(is_small, by_inversion(bits, lanes::select(is_small, n, V{}), p), count);
    return lanes::select((given > 0.5) & (count >= 0), n - count, count);
  }

 private:
  template <class V>
  NDB_LANE static V log1p(V x) {
    return lanes::LogReduction<V>::of_one_plus(x).natural();
  }

  template <class V>
  NDB_LANE static V log(V x) {
    return lanes::LogReduction<V>(lanes::factor(x)).natural();
  }

  template <class V>
  NDB_LANE static V by_inversion(Block<Word<V>> bits, V n, V p) {
    const V odds = p / (1 - p);
    V chance = lanes::Exp::apply(n * log1p(-p));
    V rest = unit_uniform<V>(bits.low) - chance;
    V count{};
    // Larger counts have a chance below 1e-29; only rounding can leave anything for them.
    for (int step = 1; step < 64 && !lanes::all_below(rest, V{}); ++step) {
      count = lanes::select(rest < 0, count, count + 1);
      chance = chance * ((n - (step - 1)) * odds * (1.0 / step));
      rest = rest - chance;
    }
    return lanes::select(rest < 0, count, lanes::splat<V>(kRejectedAttempt));
  }

  // What Stirling's formula leaves of the logarithm of (x - 1)!, for a whole x.
  template <class V>
  NDB_LANE static V stirling_error(V x) {
    constexpr double kHalfLogTwoPi = 0.91893853320467274;
    const V inverse = 1 / x;
    const V t = inverse * inverse;
    const V series = (1.0 / 12 - (1.0 / 360 - (1.0 / 1260 - t * (1.0 / 1680)) * t) * t) * inverse;
    const V exact = x - (x - 1) * (1.5 * M_LN2) - kHalfLogTwoPi;
    return lanes::select(x <= 2, exact, series);
  }

  template <class V>
  NDB_LANE static V by_rejection(Block<Word<V>> bits, V n, V p) {
    const V mean = n * p;
    const V spread = lanes::sqrt(mean * (1 - p));
    const V b = 1.15 + 2.53 * spread;  // this and `a` shape the hat function
    const V a = -0.0873 + 0.0248 * b + 0.01 * p;
    const V mode = lanes::floor(mean + p);
    const V u = (unit_uniform<V>(bits.low) - 0.5) + kUniformStep<V> / 2;
    const V inverse_margin = 1 / (0.5 - lanes::abs(u));
    const V step = lanes::floor((2 * a * inverse_margin + b) * u + ((mean - mode) + 0.5));
    const V count = mode + step;
    const V hat = (2.83 * b + 5.1) * spread / (b * (a * inverse_margin * inverse_margin + b));
    // The logarithm of the count's chance over the mode's. In the plain formula, terms as large as
    // the mean would cancel.
    const V below = mode + 1;
    const V above = n - mode + 1;
    const V log_ratio = step * log(p * above / ((1 - p) * below)) -
                        (count + 0.5) * log1p(step / below) -
                        (n - count + 0.5) * log1p(-step / above) +
                        ((stirling_error(below) - stirling_error(below + step)) +
                         (stirling_error(above) - stirling_error(above - step)));
    const auto accepts =
        (count >= 0) & (count <= n) & (log(open_uniform<V>(bits.high) * hat) <= log_ratio);
    return lanes::select(accepts, count, lanes::splat<V>(kRejectedAttempt));
  }
};

}  // namespace ndb::random
