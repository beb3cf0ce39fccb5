#include "capi/recorder.h"
#include "functions/table.h"
#include "transforms/gradient/rules.h"

using namespace ndb;
using namespace ndb::gradient;

namespace {

static_assert(static_cast<int>(Use::partial) == NDB_USE_PARTIAL &&
              static_cast<int>(Use::none) == NDB_USE_NONE);

// A caller's tape, checked.
class GivenTape {
 public:
  GivenTape(const ndb_tape& given, CallersRecorder& recorder)
      : given_(given), values_(span_of(given.values, given.value_count)), reader_(&recorder) {
    while (std::ssize(steps.nodes) < given.input_count) {
      const Node& input = steps.add_input(next_value(0));
      require(is_inexact(input.value.dtype), "a tape's inputs must hold floats");
    }
    for (int64_t at = 0; const ndb_step& step : span_of(given.steps, given.step_count))
      add(step, at++);
    add_constants_before(given.value_count);
  }

  const Node& node(int64_t number) const {
    require(number >= 0 && number < std::ssize(steps.nodes), "a tape reads value ", number,
            " before it has one");
    return steps.nodes[number];
  }

  Steps steps;

 private:
  Value next_value(size_t ahead) const {
    require(steps.nodes.size() + ahead < values_.size(), "a tape has too few values");
    return reader_.value(values_[steps.nodes.size() + ahead]);
  }

  void add_constants_before(int64_t end) {
    require(end >= std::ssize(steps.nodes), "a tape's steps are out of order");
    while (std::ssize(steps.nodes) < end) steps.add_constant(next_value(0));
  }

  void add(const ndb_step& given, int64_t number) {
    add_constants_before(given.first_result);
    Step step{given.rule != nullptr ? &rules_named(given.rule) : nullptr,
              attributes_of(given.attributes, given.attribute_count),
              {}};
    for (const int64_t operand : span_of(given.operands, given.operand_count))
      step.operands.push_back(&node(operand));
    Values results;
    while (std::ssize(results) < given.result_count) results.push_back(next_value(results.size()));
    if (step.rules != nullptr) {
      check_types(step, results);
    } else {
      step.call_rule = std::bind_front(&GivenTape::pulled_back, this, number);
    }
    steps.add(std::move(step), std::move(results));
  }

  // Rules rely on them.
  static void check_types(const Step& step, const Values& results) {
    std::vector<Operand> seen;
    seen.reserve(step.operands.size());
    for (const Node* operand : step.operands)
      seen.push_back({operand->value.dtype, operand->shape()});
    const std::vector<Type> types = infer_all(*step.rules->op, step.attributes, seen);
    require(std::ranges::equal(types, results, {}, {}, &Value::type), "a tape's `",
            step.rules->name, "` has results of the wrong types");
  }

  Values pulled_back(int64_t step, const Values& gradients, const Uses& uses,
                     const std::vector<int>& wanted) {
    require(given_.pull_back != nullptr, "a tape that has a call needs `pull_back`");
    CallersRecorder::Handles handles;
    std::vector<ndb_value> lent;
    for (const Value& each : gradients) lent.push_back(CallersRecorder::lent(each, handles));
    std::vector<int64_t> codes;
    for (const Use use : uses) codes.push_back(static_cast<int64_t>(use));
    const std::vector<int64_t> positions(wanted.begin(), wanted.end());
    return reader_.arrays(CallersRecorder::answer([&](ndb_value* shares) {
      return given_.pull_back(given_.context, step, lent.data(), codes.data(), positions.data(),
                              std::ssize(positions), shares);
    }));
  }

  const ndb_tape& given_;
  std::span<const ndb_value> values_;
  Reader reader_;
};

}  // namespace

ndb_status ndb_tape_gradients(const ndb_tape* tape, int64_t output, const ndb_caller* caller,
                              ndb_value* gradients) {
  return guarded(
      [&] {
        const Result result(required(gradients), nullptr);
        CallersRecorder recorder(caller);
        GivenTape given(required(tape), recorder);
        const Node& node = given.node(output);
        if (node.value.rank() != 0 || !is_float(node.value.dtype))
          fail(NDB_INVALID_TYPE, "a gradient needs one float as the result");
        const Value one = filled({}, 1, node.value.dtype, node.value.device);
        Values found = swept(given.steps, std::array{Seed{&node, Use::whole, &one}});
        for (Value& each : found) each = copy(each);
        result.give(std::move(found));
      },
      caller);
}
