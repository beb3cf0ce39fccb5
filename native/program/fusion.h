// Groups a graph's nodes into steps of one kernel each. Fusion never changes a bit, so it is
// decided at load time and not stored: a saved program gains from a better back end.
#pragma once

#include "ops/backend.h"
#include "program/graph.h"

namespace ndb {

struct Bands;

struct Step {
  const Graph::Node* node;  // the op of a view or a call; the last op of a chain
  std::vector<int> inputs;  // a call's operands are followed by its epilogue's addends
  int result;
  std::vector<Link> links = {};  // a chain's
  Activation activation = {};
  std::vector<int> more_results = {};
  std::shared_ptr<const Nest> nest = nullptr;  // which then stands for the node and for others
  std::shared_ptr<Bands> bands = nullptr;      // likewise, and then it has no node
};

// The value of a `scalar` line as its own float dtype holds it, or NaN for any other value.
double number_in(const Graph::Value& value);

std::vector<Step> fuse(const Graph& graph, Backend& backend);

}  // namespace ndb
