// A gradient guards most of its products against needless NaN, as `where(isnan(x) & why, 0, x)`.
// In a scan's step those guards can take several times as long as the arithmetic.
#pragma once

#include "program/graph.h"

namespace ndb {

// Adds nodes with the scan's results, to the bit: the scan without its guards, and a branch that
// runs the scan itself only if that gives a NaN. Gives false, and adds none, where a guard could
// matter without one.
bool add_unguarded_first(Graph& graph, const Graph::Node& scan);

}  // namespace ndb
