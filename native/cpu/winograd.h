// 3 x 3 convolution by Winograd's method, which needs a quarter to a half of the multiplications.
// The `winograd` attribute gives the side of the output patch: 2 or 4.
#pragma once

#include "cpu/product.h"

namespace ndb::cpu {

// `packed` has the same weights, packed for direct convolution.
Array transform_weights(int64_t side, const View& weights, const View& packed);
Array original_weights(int64_t side, const Dims& shape, const View& transformed);

// `image` has its channels innermost, and is not padded.
void convolve_winograd(const Call& call, const View& image, const Destination& destination);

}  // namespace ndb::cpu
