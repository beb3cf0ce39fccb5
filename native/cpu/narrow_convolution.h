// Convolution to so few channels that they would leave most of a vector's lanes idle.
#pragma once

#include "cpu/destination.h"
#include "ops/window.h"

namespace ndb::cpu {

// Gives false, and does nothing, unless it suits. The weights are one group's, packed in a panel.
bool convolve_narrow(const View& image, const Window& window, const View& weights, int64_t outputs,
                     const Destination& destination);

}  // namespace ndb::cpu
