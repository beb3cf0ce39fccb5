// Keeps complex values apart from one op to the next, so that their real ops fuse.
#pragma once

#include "program/graph.h"

namespace ndb {

// A part of a value that `from_parts` made, or of a view of one, is read where it came from.
// On the CPU, a lone sum or product is not split at all.
Graph with_parts_forwarded(Graph graph, Device device);

}  // namespace ndb
