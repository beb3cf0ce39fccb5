// A batching rule applies one op to every row of a batch at once.
#pragma once

#include "functions/functions.h"
#include "program/graph_builder.h"

namespace ndb::batching {

using namespace functions;

// A value in every row: stacked along a new first axis, or held once if the rows share it.
struct Rows {
  Value value;
  bool is_stacked = false;

  Dims shape() const { return value.shape.from(is_stacked ? 1 : 0); }
  int rank() const { return value.rank() - (is_stacked ? 1 : 0); }
};

using RowsList = std::vector<Rows>;

struct Batch {
  int64_t count;
  // Inside a branch or a loop that not all rows take: true for those that do. The others' results
  // will be dropped, so they must raise no error.
  const Value* active = nullptr;

  Value stacked(const Rows& rows) const;
  Values stacked(const RowsList& list) const;
  Value zeros(const Type& row) const;
};

// A node of which at least one operand is stacked.
struct BatchedNode {
  const Graph::Node& node;
  const RowsList& operands;
  const Dims& result;  // the shape of one row's first result
  Batch batch;

  const Attributes& attributes() const { return node.attributes; }
  // The node's op, under its gradient rule, with these of its attributes changed.
  Values run(const Values& values, std::initializer_list<Attribute> changed = {}) const;
};

RowsList all_stacked(const Values& values);
Values values_of(const RowsList& list);

// Lines a row's axes up with the last of `rank`, so that broadcasting leaves the batch in front.
Value aligned(const Rows& rows, int rank);

// ---- batching.cpp ----

// Applies a graph that has no constants. The ops that no stacked value reaches run only once.
RowsList batched(const Graph& graph, const RowsList& inputs, const Batch& batch);

// Whether some values would make the node raise an error, or never end.
bool may_fail(const Graph& graph, const Graph::Node& node);

// ---- batching_rules.cpp ----

// The stacked results of an op that has no bodies.
Values by_rule(const BatchedNode& call);

// ---- batching_loops.cpp ----

RowsList through_bodies(const BatchedNode& call);

}  // namespace ndb::batching
