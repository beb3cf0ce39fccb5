// A recorder that also applies each op to the values beneath it. Those may be arrays, or an outer
// recorder's. That is all there is to nesting, and one gradient cannot be mistaken for another.
#include <map>

#include "ops/complex.h"
#include "transforms/gradient/loops.h"
#include "transforms/gradient/usage.h"

namespace ndb::gradient {
namespace {

// An outer tape's value is copied, as Python's tape copies it, so that its sums keep their order.
Value taken(const Argument& x, DType dtype) {
  const bool is_followed = x.traced() && is_differentiated(*x.value);
  return x.plain || x.dtype != dtype || is_followed ? cast(x, dtype) : as_array(x);
}

class Tape final : public Recorder {
 public:
  explicit Tape(Steps& steps) : steps_(steps) { nest(); }

  Value follow(V input) {
    Value value = value_of(steps_.add_input(taken(input, input.dtype)));
    value.flags |= input.flags & NDB_IS_PLAIN_NUMBER;
    return value;
  }

  // Null for another recorder's value, or an array.
  Node* node_of(V value) {
    return value.recorder == this ? &steps_.nodes[value.number()] : nullptr;
  }

  Value record(const Op& op, const Attributes& attributes,
               std::span<const Argument> arguments) override {
    require_one_result(op);
    return std::move(record_all(op, attributes, arguments)[0]);
  }

  Values record_all(const Op& op, const Attributes& attributes,
                    std::span<const Argument> arguments) override {
    if (needs_lowering(op, arguments, attributes)) return lowered_all(op, arguments, attributes);
    std::vector<Operand> seen;
    seen.reserve(arguments.size());
    for (const Argument& argument : arguments) seen.push_back(argument.operand());
    infer_all(op, attributes, seen);
    Nodes operands;
    for (size_t at = 0; at < seen.size(); ++at)
      operands.push_back(&node_for(arguments[at], seen[at].read_as));
    if (&op == &entry<"real_part">() || &op == &entry<"imag_part">()) {
      const Node*& part = parts_[{&op, operands[0]}];
      if (part == nullptr) part = apply(op, attributes, operands).results[0];
      return {value_of(*part)};
    }
    Values results;
    for (const Node* result : apply(op, attributes, std::move(operands)).results)
      results.push_back(value_of(*result));
    return results;
  }

  Value ask(int32_t request, V value, const std::string& text) override {
    Node& node = *node_of(value);
    if (request == NDB_ASK_CONSTANT) return stopped(node.value);
    if (request == NDB_ASK_RULE) {
      const Rules& rules = rules_named(text);
      require(
          node.step != nullptr && node.step->rules != nullptr && node.step->rules->op == rules.op,
          "the gradient rule `", text, "` is for the result of `", rules.op->name, "`");
      node.step->use_rules(&rules);
      node.value = with_rule(node.value, text.c_str());
      return value;
    }
    if (request == NDB_ASK_MOVE && node.value.traced()) return value;
    if (request == NDB_ASK_MOVE)
      fail(NDB_INVALID_TYPE, "a value that is being differentiated cannot move to ", text);
    fail(NDB_INVALID_TYPE, "a value that is being differentiated cannot be ", text,
         ", since its gradient would be lost");
  }

 private:
  // Integers and bools have no gradient, so they leave the tape at once.
  Value value_of(const Node& node) {
    if (!is_inexact(node.value.dtype)) return node.value;
    Value value(*this, node.number, node.value.type());
    value.device = node.value.device;
    value.flags = NDB_IS_DIFFERENTIATED;
    return value;
  }

  const Node& node_for(const Argument& argument, DType dtype) {
    const Node* own = argument.traced() ? node_of(*argument.value) : nullptr;
    if (own == nullptr) return steps_.add_constant(taken(argument, dtype));
    if (argument.dtype == dtype) return *own;
    if (is_complex(dtype)) return node_for(cast(argument, dtype), dtype);
    return *apply(cast_op(), {{"dtype", dtype}}, {own}).results[0];
  }

  const Step& apply(const Op& op, const Attributes& attributes, Nodes operands) {
    const Narrowing settled(false);  // the operands have the dtypes that the op reads
    if (op.run_bodies != nullptr) {
      Values values;
      for (const Node* operand : operands) values.push_back(operand->value);
      auto [results, rule] = called(op, attributes, values);
      return steps_.add({nullptr, {}, std::move(operands), std::move(rule)}, std::move(results));
    }
    std::vector<Argument> beneath;
    beneath.reserve(operands.size());
    for (const Node* operand : operands) beneath.emplace_back(operand->value);
    Values results = run_all(op, beneath, attributes);
    return steps_.add({&rules_of(op), attributes, std::move(operands)}, std::move(results));
  }

  Steps& steps_;
  // Each part of a complex value is one node, as in a graph, so its shares add up in that order.
  std::map<std::pair<const Op*, const Node*>, const Node*> parts_;
  Differentiating differentiating_;
};

std::vector<Seed> seeds_of(const Nodes& outputs, const Uses& uses, const Value* cotangents) {
  require(uses.empty() || uses.size() == outputs.size(), "needs a use for each of ", outputs.size(),
          " outputs, got ", uses.size());
  std::vector<Seed> seeds;
  for (size_t at = 0; at < outputs.size(); ++at) {
    const Use use = uses.empty() ? Use::partial : uses[at];
    if (outputs[at] == nullptr || use == Use::none) continue;
    seeds.push_back({outputs[at], use, cotangents != nullptr ? cotangents + at : nullptr});
  }
  return seeds;
}

}  // namespace
}  // namespace ndb::gradient

namespace ndb {

using namespace gradient;

Vjp::Vjp(const Body& body, const Values& inputs, const std::vector<int>& chosen)
    : steps_(std::make_shared<Steps>()) {
  Tape tape(*steps_);
  Values followed = inputs;
  for (const int at : chosen) {
    require(at >= 0 && at < std::ssize(inputs) && tape.node_of(followed[at]) == nullptr, "input ",
            at, " of ", inputs.size(), " cannot be differentiated, or is chosen twice");
    if (!is_inexact(inputs[at].dtype))
      fail(NDB_INVALID_TYPE, "a gradient is taken with respect to floats, got ", inputs[at].dtype);
    followed[at] = tape.follow(inputs[at]);
  }
  for (const Value& output : body(followed)) {
    const Node* node = output_nodes_.emplace_back(tape.node_of(output));
    outputs_.push_back(node != nullptr ? node->value : output);
  }
}

Values Vjp::pull_back(const Values& cotangents, const Uses& uses) const {
  require(cotangents.size() == outputs_.size(), "needs a cotangent for each of ", outputs_.size(),
          " outputs, got ", cotangents.size());
  const std::vector<Seed> seeds = seeds_of(output_nodes_, uses, cotangents.data());
  for (const Seed& seed : seeds) {
    require(seed.gradient->type() == seed.node->value.type(), "an output of ",
            seed.node->value.type(), " has a cotangent of ", seed.gradient->type());
  }
  const Narrowing settled(false);
  return swept(*steps_, seeds);
}

Uses Vjp::uses_of_inputs(const Uses& uses) const {
  const Uses all = uses_of(*steps_, seeds_of(output_nodes_, uses, nullptr));
  Uses found;
  for (const Node* input : steps_->inputs) found.push_back(all[input->number]);
  return found;
}

Values value_and_grad(const Body& body, const Values& inputs, const std::vector<int>& chosen) {
  const Vjp call(body, inputs, chosen);
  Values results = call.outputs();
  if (results.empty() || results[0].rank() != 0 || !is_float(results[0].dtype))
    fail(NDB_INVALID_TYPE, "a gradient needs one float as the result");
  Values cotangents = results;
  cotangents[0] = filled({}, 1, results[0].dtype, results[0].device);
  Uses uses(results.size(), Use::none);
  uses[0] = Use::whole;
  for (Value& each : call.pull_back(cotangents, uses)) results.push_back(std::move(each));
  return results;
}

}  // namespace ndb
