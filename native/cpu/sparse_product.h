// A product that skips the zeros of its left matrix, which after a ReLU are half of it or more.
#pragma once

#include "cpu/product.h"

namespace ndb::cpu {

// Fewer give a tile too little to do.
constexpr int64_t kFewestSparseChannels = 16;

// For one product with packed, finite weights. The other terms keep their order, so only the sign
// of a sum that is zero may differ from `multiply`'s. It does nothing, and gives false, if too few
// terms are zeros.
bool multiply_sparse(const Product& product, const Destination& destination);

}  // namespace ndb::cpu
