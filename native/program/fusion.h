// Groups a graph's nodes into steps of one kernel each. Fusion never changes a bit, so it is
// decided at load time and not stored: a saved program gains from a better back end.
#pragma once

#include "ops/backend.h"
#include "program/graph.h"

namespace ndb {

struct Step {
  const Graph::Node* node;  // the op of a view or a call; the last op of a chain
  std::vector<int> inputs;  // a call's operands are followed by its epilogue's addends
  int result;
  std::vector<Link> links = {};  // a chain's
  Activation activation = {};
  std::vector<int> more_results = {};
};

std::vector<Step> fuse(const Graph& graph, Backend& backend);

}  // namespace ndb
