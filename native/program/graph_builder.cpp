#include "program/graph_builder.h"

#include <cmath>

#include "ops/complex.h"

namespace ndb {
namespace {

constinit thread_local GraphBuilder* guesser = nullptr;

template <class Number>
void append(std::string& key, Number number) {
  key.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void append(std::string& key, const Dims& dims) {
  append(key, dims.size());
  for (const int64_t each : dims) append(key, each);
}

std::string key_of(const Graph::Node& node) {
  std::string key = node.rule + '=';
  append(key, node.op->number);
  append(key, node.operands.size());
  for (const int operand : node.operands) append(key, operand);
  for (const auto& body : node.attributes.bodies) append(key, reinterpret_cast<intptr_t>(&*body));
  for (const auto& [name, values] : node.attributes.entries()) {
    (key += name.text()) += '=';
    append(key, values);
  }
  return key;
}

std::string key_of(const Value& value) {
  std::string key = "@";
  append(key, reinterpret_cast<intptr_t>(value.traced() ? value.token : value.data));
  append(key, reinterpret_cast<intptr_t>(value.recorder));
  append(key, value.dtype);
  append(key, value.shape);
  append(key, value.strides);
  return key;
}

// The values that the outputs need, and the inputs.
std::vector<bool> needed_values(const Graph& graph) {
  std::vector<bool> needed(graph.values.size());
  for (const int value : graph.inputs) needed[value] = true;
  for (const int value : graph.outputs) needed[value] = true;
  const auto is_needed = [&](int value) -> bool { return needed[value]; };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!node->op->runs_if_unused && !needed[node->result] &&
        std::ranges::none_of(node->more_results, is_needed))
      continue;
    needed[node->result] = true;
    for (const int value : node->more_results) needed[value] = true;
    for (const int value : node->operands) needed[value] = true;
  }
  return needed;
}

}  // namespace

Closure Closure::with_captured_as_inputs() && {
  for (const int constant : std::exchange(graph.constants, {})) graph.inputs.push_back(constant);
  return std::move(*this);
}

GraphBuilder::~GraphBuilder() {
  if (guess_) guesser = outer_guesser_;
}

void GraphBuilder::answer_reads_with(int64_t guess) {
  if (!std::exchange(guess_, guess)) outer_guesser_ = std::exchange(guesser, this);
}

Value GraphBuilder::input(const Type& type) {
  check_shape(type.shape);
  return value_numbered(graph_.inputs.emplace_back(define({type, "input"})));
}

Value GraphBuilder::value_numbered(int number) {
  Value value(*this, number, graph_.values[number].type);
  if (Differentiating::is_on() && is_inexact(value.dtype)) value.flags = NDB_IS_DIFFERENTIATED;
  return value;
}

Closure GraphBuilder::finish(std::span<const Value> outputs) {
  for (const Value& output : outputs) graph_.outputs.push_back(operand_for(output, output.dtype));
  const std::vector<bool> needed = needed_values(graph_);
  Closure kept;
  kept.graph.values.reserve(std::ranges::count(needed, true));
  kept.graph.nodes.reserve(graph_.nodes.size());
  kept.captured.reserve(captured_.size());
  std::vector<int> numbers(needed.size());
  for (size_t value = 0; value < needed.size(); ++value) {
    numbers[value] = static_cast<int>(kept.graph.values.size());
    if (needed[value]) kept.graph.values.push_back(std::move(graph_.values[value]));
  }
  const auto renumbered = [&](std::vector<int> values) {
    for (int& value : values) value = numbers[value];
    return values;
  };
  for (Graph::Node& node : graph_.nodes) {
    if (!needed[node.result]) continue;
    node.operands = renumbered(std::move(node.operands));
    node.more_results = renumbered(std::move(node.more_results));
    node.result = numbers[node.result];
    kept.graph.nodes.push_back(std::move(node));
  }
  for (size_t at = 0; at < captured_.size(); ++at) {
    if (!needed[graph_.constants[at]]) continue;
    kept.graph.constants.push_back(numbers[graph_.constants[at]]);
    kept.captured.push_back(std::move(captured_[at]));
  }
  kept.graph.inputs = renumbered(std::move(graph_.inputs));
  kept.graph.outputs = renumbered(std::move(graph_.outputs));
  return kept;
}

Value GraphBuilder::record(const Op& op, const Attributes& attributes,
                           std::span<const Argument> arguments) {
  require_one_result(op);
  return std::move(record_all(op, attributes, arguments)[0]);
}

Values GraphBuilder::record_all(const Op& op, const Attributes& attributes,
                                std::span<const Argument> arguments) {
  if (build::needs_lowering(op, arguments, attributes))
    return build::lowered_all(op, arguments, attributes);
  std::vector<Operand> operands;
  operands.reserve(arguments.size());
  for (const Argument& argument : arguments) operands.push_back(argument.operand());
  const std::vector<Type> types = infer_all(op, attributes, operands);
  // One who only asks for types must still tell a copy from a view.
  if (&op == &cast_op() && !guess_)
    return {value_numbered(operand_for(arguments[0], types[0].dtype))};
  const bool among_integers = op.typing == Typing::comparison && !is_float(operands[0].dtype) &&
                              !is_float(operands[1].dtype);
  Graph::Node node{&op, attributes, {}, 0};
  for (size_t at = 0; at < arguments.size(); ++at) {
    Argument argument = arguments[at];
    if (among_integers) argument.number = argument.number.for_comparison();
    node.operands.push_back(operand_for(argument, operands[at].read_as));
  }
  return add(std::move(node), types);
}

Value GraphBuilder::ask(int32_t request, const Value& value, const std::string& text) {
  if (request == NDB_ASK_MOVE) return value;  // a program runs on one device
  if (request == NDB_ASK_RULE) return with_rule(value.number(), text);
  if (request == NDB_ASK_CONSTANT)
    return with_rule(build::op<"copy">({value}).number(), kStoppedRule);
  if (guesser != nullptr && guesser->level < level) return guesser->ask(request, value, text);
  if (!guess_)
    throw NeedsValue(NDB_INVALID_VALUE, "a traced value has no contents, so it cannot be " + text);
  has_guessed_ = true;
  // A truth that is read is one that would refuse the call.
  const Value guess = build::cast(value.dtype == DType::boolean ? 0 : *guess_, value.dtype);
  return guess.viewed(guess.broadcast(value.shape));
}

int GraphBuilder::define(Graph::Value value) {
  require(graph_.values.size() < kMostValues, "a program has at most ", kMostValues, " values");
  graph_.values.push_back(std::move(value));
  return static_cast<int>(graph_.values.size()) - 1;
}

int GraphBuilder::add_number(const Scalar& number, DType dtype) {
  uint64_t bits = 0;
  number.write(dtype, &bits);
  std::string key = "#";
  append(key, bits);
  append(key, dtype);
  const auto [found, is_new] = values_by_key_.emplace(key, 0);
  if (is_new) found->second = define({{dtype, {}}, "number", number});
  return found->second;
}

int GraphBuilder::capture(const Value& value) {
  if (!value.traced()) {
    if (const View distinct = without_repeats(value); distinct.shape != value.shape) {
      const Value once = value_numbered(capture(value.viewed(distinct)));
      return build::op<"broadcast">({once}, {{"shape", value.shape}}).number();
    }
    if (value.rank() == 0 && value.device == Device::cpu && !is_complex(value.dtype)) {
      const Scalar number = build::read(value, "");
      if (!std::isnan(number.as<double>())) return add_number(number, value.dtype);
    }
  }
  const auto [found, is_new] = values_by_key_.emplace(key_of(value), 0);
  if (is_new) {
    found->second = graph_.constants.emplace_back(define({value.type(), "constant"}));
    captured_.push_back(value);
  }
  return found->second;
}

int GraphBuilder::operand_for(const Argument& argument, DType dtype) {
  if (is_complex(dtype) && (argument.dtype != dtype || argument.is_number()))
    return operand_for(build::cast(argument, dtype), dtype);
  if (argument.is_number()) {
    if (argument.plain || argument.dtype == dtype) return add_number(argument.number, dtype);
    return capture(build::cast(argument, dtype));
  }
  if (!argument.traced()) return capture(build::as(*argument.array, dtype));
  const Value& value = *argument.value;
  const int number = value.recorder == this ? value.number() : capture(value);
  if (value.dtype == dtype) return number;
  return add({&cast_op(), {{"dtype", dtype}}, {number}, 0}, {{{dtype, value.shape}}})[0].number();
}

Values GraphBuilder::add(Graph::Node node, std::span<const Type> types) {
  const auto [found, is_new] = values_by_key_.emplace(key_of(node), graph_.values.size());
  const int first = found->second;
  Values results;
  for (const Type& type : types) {
    const int result = first + static_cast<int>(results.size());
    if (is_new) {
      define({type, node.op->name});
      (results.empty() ? node.result : node.more_results.emplace_back()) = result;
    }
    results.push_back(value_numbered(result));
  }
  if (is_new) {
    makers_[first] = static_cast<int>(graph_.nodes.size());
    // A list in braces does not outlive the call.
    node.attributes = static_cast<const Attributes&>(node.attributes);
    graph_.nodes.push_back(std::move(node));
  }
  return results;
}

// A new node, since the old one may have other readers.
Value GraphBuilder::with_rule(int value, std::string_view rule) {
  const Graph::Node& maker = graph_.nodes[makers_.at(value)];
  const std::array types{graph_.values[value].type};
  return add({maker.op, maker.attributes, maker.operands, 0, {}, std::string(rule)}, types)[0];
}

Closure traced(const Body& body, std::span<const Type> inputs) {
  GraphBuilder builder;
  Values values;
  for (const Type& type : inputs) values.push_back(builder.input(type));
  return builder.finish(body(values));
}

Values applied(const Graph::Node& node, std::span<const Argument> operands) {
  Values results = build::run_all(*node.op, operands, node.attributes);
  if (Value& first = results[0]; !node.rule.empty() && first.is(NDB_IS_DIFFERENTIATED)) {
    first = first.recorder->ask(node.rule == kStoppedRule ? NDB_ASK_CONSTANT : NDB_ASK_RULE, first,
                                node.rule);
  }
  return results;
}

Values applied(const Graph& graph, std::span<const Value> inputs) {
  std::vector<std::optional<Value>> values(graph.values.size());
  for (size_t at = 0; at < inputs.size(); ++at) values[graph.inputs[at]] = inputs[at];
  const auto argument = [&](int value) {
    const auto& [type, name, number] = graph.values[value];
    return number ? Argument(*number, type.dtype) : Argument(values[value].value());
  };
  for (const Graph::Node& node : graph.nodes) {
    std::vector<Argument> operands;
    operands.reserve(node.operands.size());
    for (const int operand : node.operands) operands.push_back(argument(operand));
    Values results = applied(node, operands);
    for (size_t at = 0; at < results.size(); ++at)
      values[at == 0 ? node.result : node.more_results[at - 1]] = std::move(results[at]);
  }
  Values outputs;
  for (const int output : graph.outputs) outputs.push_back(build::as_array(argument(output)));
  return outputs;
}

}  // namespace ndb
