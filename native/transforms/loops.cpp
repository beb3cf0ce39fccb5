#include "transforms/loops.h"

#include "core/interrupts.h"
#include "functions/functions.h"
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

Values scan_as_op(const Body& step, const Values& carry, const Values& xs, int64_t length,
                  bool reverse) {
  std::vector<Type> types = types_of(carry);
  for (const Value& x : xs) types.push_back({x.dtype, x.shape.from(1)});
  Closure closure = traced(step, types).with_captured_as_inputs();
  require(closure.graph.outputs.size() >= carry.size(), "scan: the carry has ", carry.size(),
          " arrays, but a step gives ", closure.graph.outputs.size());
  const ScanForm form{length, std::ssize(carry), std::ssize(xs), reverse};
  return run_loop(scan_op(), joined(joined(carry, xs), closure.captured),
                  form.with_step(std::move(closure.graph)));
}

Values while_as_op(const Body& test, const Body& body, const Values& carry) {
  Closure step = traced(body, types_of(carry));
  require(step.graph.outputs.size() == carry.size(), "while_loop: the carry has ", carry.size(),
          " arrays, but a step gives ", step.graph.outputs.size());
  return run_pair(while_op(), carry, traced(test, types_of(carry)), std::move(step));
}

// A step whose shapes depend on its values has no one graph. It is applied anew each time, which
// only arrays allow.
class Stepper {
 public:
  explicit Stepper(const NeedsValue& refusal) : refusal_(refusal) {}

  Values apply(const Body& body, const Values& inputs) const {
    // Roughly, in the work that a planned step would do in the time.
    report_loop_work(kWorkBetweenReports / 16);
    return arrays(body(arrays(inputs)));
  }

  Values scan(const Body& step, Values carry, const Values& xs, int64_t length,
              bool reverse) const {
    if (length == 0) {
      GraphBuilder only_types;
      only_types.answer_reads_with(1);
      return scan_as_op(step, arrays(carry), arrays(xs), 0, reverse);
    }
    std::vector<Values> rows;
    for (int64_t done = 0; done < length; ++done) {
      Values inputs = carry;
      for (const Value& x : xs)
        inputs.push_back(functions::at(x, 0, reverse ? length - 1 - done : done));
      const Values results = apply(step, inputs);
      require(results.size() >= carry.size(), "scan: a step must give the carry");
      rows.resize(results.size() - carry.size());
      for (size_t at = 0; at < results.size(); ++at)
        (at < carry.size() ? carry[at] : rows[at - carry.size()].emplace_back()) = results[at];
    }
    for (Values& output : rows) {
      if (reverse) std::ranges::reverse(output);
      carry.push_back(functions::stack(output, 0));
    }
    return carry;
  }

 private:
  Values arrays(Values values) const {
    if (std::ranges::any_of(values, &Value::traced)) throw refusal_;
    return values;
  }

  const NeedsValue& refusal_;
};

bool holds(const Value& test) { return build::read(test, "a test").as<int64_t>() != 0; }

}  // namespace

Values scan(const Body& step, const Values& carry, const Values& xs, int64_t length, bool reverse) {
  require(length >= 0, "scan: the length cannot be negative, got ", length);
  for (const Value& x : xs) {
    require(x.rank() > 0, "scan: cannot take rows of an array without axes");
    require(x.shape[0] == length, "scan: the arrays to scan must have one length, got ", length,
            " and ", x.shape[0]);
  }
  try {
    return scan_as_op(step, carry, xs, length, reverse);
  } catch (const NeedsValue& refusal) {
    return Stepper(refusal).scan(step, carry, xs, length, reverse);
  }
}

Values while_loop(const Body& keep_going, const Body& body, const Values& carry) {
  const Body test = [&](const Values& state) -> Values {
    const Values given = keep_going(state);
    require(given.size() == 1, "while_loop: the test must give one array, not ", given.size());
    return {as_test(given[0], "while_loop")};
  };
  try {
    return while_as_op(test, body, carry);
  } catch (const NeedsValue& refusal) {
    const Stepper stepper(refusal);
    Values state = carry;
    while (holds(stepper.apply(test, state)[0])) state = stepper.apply(body, state);
    return state;
  }
}

Values cond(const Value& test, const Body& if_true, const Body& if_false, const Values& operands) {
  const Value truth = as_test(test, "cond");
  if (!truth.traced()) return (holds(truth) ? if_true : if_false)(operands);
  Closure first = traced(if_true, types_of(operands));
  Closure second = traced(if_false, types_of(operands));
  require(first.graph.outputs.size() == second.graph.outputs.size(), "cond: one branch gives ",
          first.graph.outputs.size(), " arrays, and the other ", second.graph.outputs.size());
  return run_pair(cond_op(), joined({truth}, operands), std::move(first), std::move(second));
}

}  // namespace ndb
