// A gradient repeats a scan to keep what its steps compute. One run can serve both.
#pragma once

#include "program/graph.h"

namespace ndb {

// Scans of the same operands, whose steps give the same carry, become one with the outputs of all.
void merge_twin_scans(Graph& graph);

}  // namespace ndb
