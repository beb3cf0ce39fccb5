#include "program/expansion.h"

#include <numeric>

#include "ops/value.h"

namespace ndb {
namespace {

// Adds what it is given to the end of a graph. A value's token is its number there.
class GraphBuilder final : public Recorder {
 public:
  explicit GraphBuilder(Graph& graph) : graph_(graph) {}

  int expand(const Graph::Node& node) {
    std::vector<Value> operands;
    operands.reserve(node.operands.size());
    for (const int operand : node.operands) operands.push_back(value_numbered(operand));
    const std::vector<Argument> arguments(operands.begin(), operands.end());
    return node.op->expand(node.attributes, arguments, nullptr).number();
  }

  Value record(const Op& op, const Attributes& attributes,
               std::span<const Argument> arguments) override {
    require_one_result(op);
    return record_all(op, attributes, arguments)[0];
  }

  std::vector<Value> record_all(const Op& op, const Attributes& attributes,
                                std::span<const Argument> arguments) override {
    std::vector<Operand> operands;
    for (const Argument& argument : arguments) operands.push_back(argument.operand());
    const std::vector<Type> types = infer_all(op, attributes, operands);
    Graph::Node node{&op, attributes, {}, 0};
    for (size_t at = 0; at < arguments.size(); ++at)
      node.operands.push_back(operand_for(arguments[at], operands[at].read_as));
    std::vector<Value> results;
    for (const Type& type : types) {
      const int result = define({type, op.name});
      (results.empty() ? node.result : node.more_results.emplace_back()) = result;
      results.push_back(value_numbered(result));
    }
    graph_.nodes.push_back(std::move(node));
    return results;
  }

  Value ask(int32_t /*request*/, const Value& /*value*/, const std::string& /*text*/) override {
    fail(NDB_INTERNAL_ERROR, "an expansion can only apply ops");
  }

 private:
  Value value_numbered(int number) { return {*this, number, graph_.values[number].type}; }

  int define(Graph::Value value) {
    graph_.values.push_back(std::move(value));
    return static_cast<int>(graph_.values.size()) - 1;
  }

  int operand_for(const Argument& argument, DType dtype) {
    if (argument.is_number()) return define({{dtype, {}}, "number", argument.number});
    if (!argument.traced() || argument.dtype != dtype)
      fail(NDB_INTERNAL_ERROR, "an expansion can make no array, and must cast by itself");
    return argument.value->number();
  }

  Graph& graph_;
};

}  // namespace

Graph expanded(Graph graph) {
  std::vector<int> replacement(graph.values.size());
  std::iota(replacement.begin(), replacement.end(), 0);
  GraphBuilder builder(graph);
  for (Graph::Node& node : std::exchange(graph.nodes, {})) {
    for (int& operand : node.operands) operand = replacement[operand];
    if (node.op->expand == nullptr) {
      graph.nodes.push_back(std::move(node));
    } else {
      replacement[node.result] = builder.expand(node);
    }
  }
  for (int& output : graph.outputs) output = replacement[output];
  return graph;
}

}  // namespace ndb
