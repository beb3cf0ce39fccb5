// Distributions of integers. They may reject their bits and try again, so they take one element at
// a time.
#pragma once

#include "ops/random/continuous.h"
#include "ops/random/philox.h"

namespace ndb::random {

// From 0 to `largest`, each equally likely, by Lemire's method. `word` is word_at(state, index, 0).
NDB_LANE uint64_t integer_up_to(uint64_t largest, uint64_t word, State state, uint64_t index) {
  const uint64_t count = largest + 1;
  if (count == 0) return word;
  __uint128_t product = static_cast<__uint128_t>(word) * count;
  if (static_cast<uint64_t>(product) < count) {
    const uint64_t surplus = (0 - count) % count;
    for (uint64_t attempt = 1; static_cast<uint64_t>(product) < surplus; ++attempt) {
      product = static_cast<__uint128_t>(word_at(state, index, attempt)) * count;
    }
  }
  return static_cast<uint64_t>(product >> 64);
}

// Element i takes the draw's block i. The constructor does what depends on the mean alone.
class Poisson {
 public:
  // The limit leaves room in an int64 for any count.
  NDB_LANE static bool accepts(double mean) { return mean >= 0 && mean <= 0x1p62; }

  NDB_LANE explicit Poisson(double mean) : mean_(mean) {
    if (mean < kRejectionFrom) {
      chance_of_zero_ = lanes::Exp::apply(-mean);
    } else {
      whole_ = lanes::floor(mean);
      b_ = 0.931 + 2.53 * lanes::sqrt(mean);
      a_ = -0.059 + 0.02483 * b_;
      surely_below_ = 0.9277 - 3.6224 / (b_ - 2);
    }
  }

  NDB_LANE double mean() const { return mean_; }

  NDB_LANE int64_t operator()(State state, uint64_t index) const {
    for (uint64_t attempt = 0;; ++attempt) {
      const Block<uint64_t> bits = block_at(state, index, attempt);
      const int64_t count = mean_ < kRejectionFrom ? by_inversion(bits) : by_rejection(bits);
      if (count != kRejected) return count;
    }
  }

 private:
  // The least mean for which the rejection method's constants hold.
  static constexpr double kRejectionFrom = 10;
  static constexpr int64_t kRejected = -1;

  NDB_LANE int64_t by_inversion(Block<uint64_t> bits) const {
    auto rest = unit_uniform<double>(bits.low);
    double chance = chance_of_zero_;
    // Larger counts have a chance below 1e-29; only rounding can leave anything for them.
    for (int count = 0; count < 64; ++count) {
      if (rest < chance) return count;
      rest -= chance;
      chance *= mean_ / (count + 1);
    }
    return kRejected;
  }

  // Hoermann's transformed rejection with squeeze (1993). The count is kept as a step from the
  // mean's whole part, so that it stays exact beyond 2^53.
  NDB_LANE int64_t by_rejection(Block<uint64_t> bits) const {
    const double u = (unit_uniform<double>(bits.low) - 0.5) + kUniformStep<double> / 2;
    const auto v = open_uniform<double>(bits.high);
    const double margin = 0.5 - lanes::abs(u);
    const double fraction = mean_ - whole_;
    const double step = lanes::floor((2 * a_ / margin + b_) * u + (fraction + 0.43));
    if (margin < 0.07 || v > surely_below_) {
      if (step < -whole_ || (margin < 0.013 && v > margin)) return kRejected;
      const double hat = (1.1239 + 1.1328 / (b_ - 3.4)) / (a_ / (margin * margin) + b_);
      if (lanes::Log::apply(v * hat) > log_chance(whole_ + step, step - fraction)) return kRejected;
    }
    return static_cast<int64_t>(whole_) + static_cast<int64_t>(step);
  }

  // Of a count that lies `excess` above the mean. In the plain formula, terms as large as the mean
  // would cancel.
  NDB_LANE double log_chance(double count, double excess) const {
    if (count < 16) {
      double ratio = 1;
      for (int factor = 1; factor <= count; ++factor) ratio *= mean_ / factor;
      return lanes::Log::apply(ratio) - mean_;
    }
    const double t = 1 / (count * count);
    const double stirling = (1.0 / 12 - (1.0 / 360 - (1.0 / 1260 - t / 1680) * t) * t) / count;
    const double deviance = count * lanes::Log1p::apply(excess / mean_) - excess;
    return -deviance - stirling - 0.5 * lanes::Log::apply(2 * M_PI * count);
  }

  double mean_;
  double chance_of_zero_ = 0;
  double whole_ = 0;
  double a_ = 0;  // this and b_ shape the hat function
  double b_ = 0;
  double surely_below_ = 0;
};

}  // namespace ndb::random
