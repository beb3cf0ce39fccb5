// Convolution in which each channel has its own filter, or reads a group that fits in a vector.
#pragma once

#include "cpu/destination.h"
#include "ops/window.h"

namespace ndb::cpu {

bool is_depthwise(const View& weights, int64_t groups);

// The image has its channels innermost, and the weights are panels of terms by channels.
void convolve_depthwise(const View& image, const Window& window, int64_t groups,
                        const View& weights, const Destination& destination);

}  // namespace ndb::cpu
