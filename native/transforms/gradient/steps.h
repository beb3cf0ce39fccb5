// What a tape has recorded: each op that it applied, with the values that it read and gave.
#pragma once

#include <deque>

#include "transforms/gradient.h"

namespace ndb::gradient {

struct Rules;
struct Step;

// Its value belongs to whatever surrounds the tape: it is an array, or an outer recorder's.
struct Node {
  Value value;
  int number;
  bool is_constant;
  Step* step = nullptr;  // that gave it

  const Dims& shape() const { return value.shape; }
};

using Nodes = std::vector<const Node*>;

// The gradients of a call's operands at the positions in `wanted`, from those of its results.
using CallRule = std::function<Values(const Values& gradients, const Uses& uses,
                                      const std::vector<int>& wanted)>;

// An op, or an opaque call such as a loop.
struct Step {
  const Rules* rules;  // null for a call
  Attributes attributes;
  Nodes operands;  // in the dtypes that the op reads
  CallRule call_rule = {};
  Nodes results = {};
  std::vector<int> followed = {};    // the positions of the operands that get a gradient
  std::vector<int64_t> starts = {};  // of the parts of a concat

  bool is(std::string_view rule) const;
  const Value& operand(int position) const { return operands[position]->value; }
  const Value& result() const { return results[0]->value; }
  // What it multiplies this operand by, if that is not differentiated.
  const Value* constant_factor(int position) const;

  void use_rules(const Rules* chosen);
};

class Steps {
 public:
  const Node& add_input(Value value) { return *inputs.emplace_back(&add_node(std::move(value))); }
  const Node& add_constant(Value value) { return add_node(std::move(value), true); }
  const Step& add(Step step, Values results);

  std::deque<Node> nodes;
  std::deque<Step> steps;
  Nodes inputs;

 private:
  Node& add_node(Value value, bool is_constant = false);
};

// Where a sweep starts.
struct Seed {
  const Node* node;
  Use use;
  const Value* gradient;
};

// The gradients of the inputs. They may be read-only views.
Values swept(const Steps& tape, std::span<const Seed> seeds);

}  // namespace ndb::gradient
