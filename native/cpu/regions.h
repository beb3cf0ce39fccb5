// Cuts a convolution's results into boxes whose windows have the same taps inside the image.
#pragma once

#include <vector>

#include "ops/window.h"

namespace ndb::cpu {

// Every member has one entry per spatial axis.
struct Region {
  Dims first;  // of its results
  Dims count;
  Dims first_tap;
  Dims taps;
};

// None, unless so much of the work is on padding that skipping it pays, as with a wide dilation.
std::vector<Region> regions_of(const Window& window);

// The groups that go by lanes are narrower on every processor, so all skip the same terms.
inline bool may_skip_padding(const Dims& weights) {
  return weights[1] > 16 && weights.from(2).product() > 1;
}

}  // namespace ndb::cpu
