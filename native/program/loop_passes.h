// Rewrites of a graph's loops that save work and change no bit.
#pragma once

#include "program/graph.h"

namespace ndb {

std::vector<int> results_of(const Graph::Node& node);
void drop_unneeded_nodes(Graph& graph);

// A loop stops making the results that nothing reads, and copying a carry that never changes. What
// a scan's step computes from its rows alone is computed for all of them before the loop, where
// that pays.
Graph with_lean_loops(Graph graph);

}  // namespace ndb
