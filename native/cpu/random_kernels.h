// The innermost loops of random draws.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ops/random/integer_bounds.h"
#include "ops/random/philox.h"

namespace ndb::cpu {

// A run starts at a multiple of this, and its kernel may read and write up to the next one.
constexpr int64_t kDrawTile = 128;
// Elements in a run. Smaller pays for more calls; larger spills its buffers out of L1.
constexpr int64_t kLongestRun = 512;

// Consecutive elements of one draw, with a value of each parameter for every element.
struct Run {
  random::State state;
  int64_t first;
  int64_t count;
  std::array<const std::byte*, 2> parameters;
  std::byte* out;
  random::IntegerBounds bounds;
};

// Gives false if a parameter is out of range.
using DrawKernel = bool (*)(const Run&);

struct RandomKernels {
  std::array<DrawKernel, 2> uniform;  // float32, then float64
  std::array<DrawKernel, 2> normal;
  DrawKernel bernoulli;
  DrawKernel poisson;
  DrawKernel integers;  // as 64 bits
  // These read and write float64, whatever the result's dtype.
  DrawKernel exponential, gamma, beta, student, binomial;
  void (*permutation)(random::State state, int64_t* out, int64_t count);
};

}  // namespace ndb::cpu
