// Keeps complex values apart from one op to the next, so that their real ops fuse.
#pragma once

#include "program/graph.h"

namespace ndb {

// A part of a value that `from_parts` made, or of a view of one, is read where it came from.
Graph with_parts_forwarded(Graph graph);

}  // namespace ndb
