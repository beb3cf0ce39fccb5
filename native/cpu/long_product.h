// Products with many more terms than results, such as `x.T @ x` and the gradient of weights, or
// with few rows.
#pragma once

#include "cpu/product.h"

namespace ndb::cpu {

// Whether terms so far apart spread over a cache's sets. At a large power of two they fall in a
// few, and a block of them does not stay.
inline bool spreads_in_cache(int64_t step_bytes) { return step_bytes % 2048 != 0; }

// Gives the bits of `multiply`, but goes through the terms only once. The right matrix is not
// packed, no term is skipped, and any batch is one axis of products that lie side by side.
void multiply_long(const Product& product, const Destination& destination);

// The same for one product, in which each column has its own left matrix, one element after the
// last column's. The right matrix's columns are consecutive.
void multiply_long_by_lanes(const Product& product, const Destination& destination);

}  // namespace ndb::cpu
