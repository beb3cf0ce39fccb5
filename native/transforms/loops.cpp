#include "transforms/loops.h"

#include "ops/builder.h"
#include "program/loop_ops.h"

namespace ndb {
namespace {

std::vector<Type> types_of(const Values& values) {
  std::vector<Type> types;
  for (const Value& value : values) types.push_back(value.type());
  return types;
}

Values joined(Values first, const Values& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Values run_loop(const Op& op, const Values& operands, const Attributes& attributes) {
  if (attributes.bodies.back()->outputs.empty()) return {};
  return build::run_all(op, std::vector<Argument>(operands.begin(), operands.end()), attributes);
}

Value as_test(const Value& test, const char* name) {
  require(test.count() == 1, name, ": the test must have one element, but has shape ", test.shape,
          "; reduce it with any or all, or choose each element with where");
  return build::as(test.rank() == 0 ? test : build::reshape(test, {}), DType::boolean);
}

// Each of the two takes its own inputs, and then what the first and the second have captured.
Values run_pair(const Op& op, const Values& leading, Closure first, Closure second) {
  const auto unread = [](Graph& graph, const Values& values) {
    for (const Value& value : values) {
      graph.inputs.push_back(static_cast<int>(graph.values.size()));
      graph.values.push_back({value.type(), "input"});
    }
  };
  first = std::move(first).with_captured_as_inputs();
  unread(first.graph, second.captured);
  unread(second.graph, first.captured);
  second = std::move(second).with_captured_as_inputs();
  Attributes attributes;
  for (Closure* each : {&first, &second})
    attributes.bodies.push_back(std::make_shared<const Graph>(std::move(each->graph)));
  return run_loop(op, joined(joined(leading, first.captured), second.captured), attributes);
}

}  // namespace

Values scan(const Body& step, const Values& carry, const Values& xs, int64_t length, bool reverse) {
  std::vector<Type> types = types_of(carry);
  for (const Value& x : xs) {
    require(x.rank() > 0, "scan: cannot take rows of an array without axes");
    require(x.shape[0] == length, "scan: the arrays to scan must have one length, got ", length,
            " and ", x.shape[0]);
    types.push_back({x.dtype, x.shape.from(1)});
  }
  Closure closure = traced(step, types).with_captured_as_inputs();
  require(closure.graph.outputs.size() >= carry.size(), "scan: the carry has ", carry.size(),
          " arrays, but a step gives ", closure.graph.outputs.size());
  const ScanForm form{length, std::ssize(carry), std::ssize(xs), reverse};
  return run_loop(scan_op(), joined(joined(carry, xs), closure.captured),
                  form.with_step(std::move(closure.graph)));
}

Values while_loop(const Body& keep_going, const Body& body, const Values& carry) {
  const Body test = [&](const Values& state) -> Values {
    const Values given = keep_going(state);
    require(given.size() == 1, "while_loop: the test must give one array, not ", given.size());
    return {as_test(given[0], "while_loop")};
  };
  Closure step = traced(body, types_of(carry));
  require(step.graph.outputs.size() == carry.size(), "while_loop: the carry has ", carry.size(),
          " arrays, but a step gives ", step.graph.outputs.size());
  return run_pair(while_op(), carry, traced(test, types_of(carry)), std::move(step));
}

Values cond(const Value& test, const Body& if_true, const Body& if_false, const Values& operands) {
  const Value truth = as_test(test, "cond");
  if (!truth.traced())
    return (build::read(truth, "a test").as<int64_t>() != 0 ? if_true : if_false)(operands);
  Closure first = traced(if_true, types_of(operands));
  Closure second = traced(if_false, types_of(operands));
  require(first.graph.outputs.size() == second.graph.outputs.size(), "cond: one branch gives ",
          first.graph.outputs.size(), " arrays, and the other ", second.graph.outputs.size());
  return run_pair(cond_op(), joined({truth}, operands), std::move(first), std::move(second));
}

}  // namespace ndb
