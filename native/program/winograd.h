// Chooses the convolutions that may use Winograd's method. It is inexact even on integers, so
// only classifiers and detectors ask for it.
#pragma once

#include "ops/backend.h"
#include "program/graph.h"

namespace ndb {

// Gives those convolutions a `winograd` attribute, which no text may carry. The choice follows
// from one sample's shape alone, so it is the same for every batch and processor.
Graph with_winograd(Graph graph);

// Whether it would choose this product for large enough images.
bool suits_winograd(const Op& op, const Attributes& attributes, const Dims& weights);

// The form in which a product takes these weights at any size, unless it uses Winograd's method.
std::optional<std::string> packing_at_any_size(const Op& op, const Attributes& attributes,
                                               const Type& weights, Backend& backend);

}  // namespace ndb
