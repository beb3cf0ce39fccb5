#include "transforms/gradient/steps.h"

#include "transforms/gradient/rules.h"

namespace ndb::gradient {

bool Step::is(std::string_view rule) const { return rules != nullptr && rules->name == rule; }

const Value* Step::constant_factor(int position) const {
  return is("multiply") && operands[1 - position]->is_constant ? &operand(1 - position) : nullptr;
}

void Step::use_rules(const Rules* chosen) {
  rules = chosen;
  followed.clear();
  const auto is_empty = [](const Node* node) { return node->shape().contains(0); };
  if (std::ranges::all_of(results, is_empty)) return;
  for (int position = 0; position < std::ssize(operands); ++position) {
    const Node* node = operands[position];
    if (node->is_constant || !is_inexact(node->value.dtype) || is_empty(node)) continue;
    if (rules == nullptr || !rules->is_flat(position)) followed.push_back(position);
  }
}

const Step& Steps::add(Step step, Values results) {
  Step& added = steps.emplace_back(std::move(step));
  for (Value& result : results) {
    Node& node = add_node(std::move(result));
    node.step = &added;
    added.results.push_back(&node);
  }
  added.use_rules(added.rules);
  if (added.is("concat")) {
    const int axis = normalize_axis(added.attributes.number("axis"), added.result().rank());
    added.starts.push_back(0);
    for (const Node* part : added.operands)
      added.starts.push_back(added.starts.back() + part->shape()[axis]);
  }
  return added;
}

Node& Steps::add_node(Value value, bool is_constant) {
  require(nodes.size() < INT32_MAX, "a gradient's tape is too long");
  return nodes.emplace_back(Node{std::move(value), static_cast<int>(nodes.size()), is_constant});
}

}  // namespace ndb::gradient
