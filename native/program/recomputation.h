// A finite difference reads a computed array through shifted slices, which would end a chain. Where
// the array is cheap, each slice is computed from slices of its operands, and nothing is stored.
#pragma once

#include "program/graph.h"

namespace ndb {

Graph with_slices_recomputed(Graph graph);

}  // namespace ndb
