// Chooses the convolutions that may use Winograd's method. It is inexact even on integers, so
// only classifiers and detectors ask for it.
#pragma once

#include "program/graph.h"

namespace ndb {

// Gives those convolutions a `winograd` attribute, which no text may carry. The choice follows
// from one sample's shape alone, so it is the same for every batch and processor.
Graph with_winograd(Graph graph);

}  // namespace ndb
