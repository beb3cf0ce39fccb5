// The functions that a product can apply to its results on their way to memory.
#pragma once

#include <cstdint>

namespace ndb {

struct Activation {
  enum class Kind : uint8_t {
    none,
    relu,  // maximum(x, 0)
    ramp,  // clip(x * scale + shift, low, high): ReLU6, or a hard sigmoid
    gate,  // x times that ramp: a hard swish
    silu,  // x * sigmoid(x), which only a convolution takes
  };

  Kind kind = Kind::none;
  // Each is exact in the result's dtype. low < high, low is not -0, and high is not zero.
  double scale = 1;
  double shift = -0.0;
  double low = 0;
  double high = 0;
};

}  // namespace ndb
