#include "program/loop_ops.h"

#include "ops/builder.h"
#include "ops/rules.h"
#include "program/loop_runners.h"

namespace ndb {
namespace {

using Types = std::vector<Type>;

Types types_of(const Graph& graph, const std::vector<int>& values) {
  Types types;
  for (const int value : values) types.push_back(graph.values[value].type);
  return types;
}

Types types_of(std::span<const Operand> operands) {
  Types types;
  for (const Operand& operand : operands) types.push_back({operand.dtype, operand.shape});
  return types;
}

void require_bodies(const Attributes& attributes, size_t count) {
  require(attributes.bodies.size() == count,
          "takes functions, so it cannot be run or written as a plain op");
}

Types outputs_for(const Graph& body, const Types& inputs) {
  require(body.constants.empty() && types_of(body, body.inputs) == inputs,
          "the operands are not those that its function takes");
  return types_of(body, body.outputs);
}

void check_carry(std::span<const Type> given, std::span<const Type> next) {
  for (size_t at = 0; at < given.size(); ++at) {
    if (next[at] == given[at]) continue;
    fail(NDB_INVALID_TYPE, "the carry must keep its dtype and shape, but ",
         given.size() > 1 ? join("its array ", at) : "it", " starts as ", given[at],
         " and a step makes it ", next[at]);
  }
}

Types scan_types(const Attributes& attributes, std::span<const Operand> operands) {
  require_bodies(attributes, 1);
  const auto [length, carries, scanned, reverse] = ScanForm::of(attributes);
  require(length >= 0, "the length cannot be negative, got ", length);
  require(carries >= 0 && scanned >= 0 && carries <= std::ssize(operands) - scanned,
          "has too few operands");
  Types inputs = types_of(operands);
  for (Type& row : std::span(inputs).subspan(carries, scanned)) {
    require(!row.shape.empty() && row.shape[0] == length, "needs ", length, " rows, got ", row);
    row.shape.erase(0);
  }
  Types results = outputs_for(*attributes.bodies[0], inputs);
  require(std::ssize(results) >= carries, "the step must give the carry's ", carries, " arrays");
  check_carry(std::span(inputs).first(carries), results);
  for (Type& output : std::span(results).subspan(carries)) output.shape.insert(0, length);
  return results;
}

Types while_types(const Attributes& attributes, std::span<const Operand> operands) {
  require_bodies(attributes, 2);
  const Types inputs = types_of(operands);
  require(outputs_for(*attributes.bodies[0], inputs) == Types{{DType::boolean, {}}},
          "the test must give one bool");
  Types results = outputs_for(*attributes.bodies[1], inputs);
  require(results.size() <= inputs.size(), "has too few operands");
  check_carry(std::span(inputs).first(results.size()), results);
  return results;
}

Types cond_types(const Attributes& attributes, std::span<const Operand> operands) {
  require_bodies(attributes, 2);
  require(operands[0].dtype == DType::boolean && operands[0].shape.empty(),
          "the test must be one bool");
  const Types inputs = types_of(operands.subspan(1));
  Types results = outputs_for(*attributes.bodies[0], inputs);
  const Types others = outputs_for(*attributes.bodies[1], inputs);
  require(results.size() == others.size(), "one branch gives ", results.size(),
          " arrays, and the other ", others.size());
  for (size_t at = 0; at < results.size(); ++at) {
    if (results[at] == others[at]) continue;
    fail(NDB_INVALID_TYPE, "both branches must give the same dtypes and shapes, but ",
         results.size() > 1 ? join("array ", at) : "the result", " is ", results[at],
         " if the test is true, and ", others[at], " if not");
  }
  return results;
}

template <auto kTypes>
Type first_type(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  const Types types = kTypes(attributes, operands);
  require(!types.empty(), "gives no result");
  return types[0];
}

template <auto kTypes>
Types later_types(const CallTypes& call) {
  const Types types = kTypes(call.attributes, call.operands);
  return {types.begin() + 1, types.end()};
}

// A while's trips are not known, so it counts as one.
double work_of_bodies(const CallTypes& call) {
  double work = 1;
  for (const auto& body : call.attributes.bodies) work += work_of(*body);
  return work;
}

double scan_work(const CallTypes& call) {
  return static_cast<double>(call.attributes.number("length")) * work_of_bodies(call);
}

template <auto kTypes>
Op loop_op(const char* name, int fewest_operands, std::string_view attributes, Op::Work& work) {
  return Op(
      name, {fewest_operands, Op::kAnyNumber}, attributes, first_type<kTypes>, kNoIndices, work,
      mixes_samples,
      {.more_results = later_types<kTypes>, .run_bodies = run_at_once, .takes_complex = true});
}

}  // namespace

std::vector<Op> loop_ops() {
  return {loop_op<scan_types>("scan", 0, "length carries scanned reverse", scan_work),
          loop_op<while_types>("while", 1, "", work_of_bodies),
          loop_op<cond_types>("cond", 1, "", work_of_bodies)};
}

ScanForm ScanForm::of(const Attributes& attributes) {
  return {attributes.number("length"), attributes.number("carries"), attributes.number("scanned"),
          attributes.flag("reverse")};
}

Attributes ScanForm::with_step(Graph step) const {
  Attributes attributes;
  attributes.set("length", {length});
  attributes.set("carries", {carries});
  attributes.set("scanned", {scanned});
  attributes.set("reverse", {reverse ? 1 : 0});
  attributes.bodies = {std::make_shared<const Graph>(std::move(step))};
  return attributes;
}

const Op& scan_op() { return build::entry<"scan">(); }
const Op& while_op() { return build::entry<"while">(); }
const Op& cond_op() { return build::entry<"cond">(); }

size_t first_captured(const Graph::Node& node) {
  if (node.op == &cond_op()) return 1;
  if (node.op == &while_op()) return node.attributes.bodies[1]->outputs.size();
  const ScanForm form = ScanForm::of(node.attributes);
  return form.carries + form.scanned;
}

}  // namespace ndb
