// The innermost loops of correlation and of partitioning.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ndb::cpu {

// The most results that a kernel sums at once.
constexpr int64_t kWidestCorrelation = 128;

// Adds the sum of x[i + j] * taps[j] to each out[i]. `x` is readable as if `count` were a multiple
// of kWidestCorrelation.
using CorrelationKernel = void (*)(const std::byte* x, const std::byte* taps, int64_t tap_count,
                                   std::byte* out, int64_t count);

struct SignalKernels {
  CorrelationKernel correlate;

  // The rest are the same for both dtypes.
  CorrelationKernel correlate_integers;
  // Lists the positions, counted from `first`, of the keys from `low` to `high`, both included, and
  // gives their number. There must be room for all.
  int64_t (*find_between)(const int64_t* keys, int64_t count, int64_t low, int64_t high,
                          int64_t first, int64_t* to);
};

}  // namespace ndb::cpu
