#include "program/expansion.h"

#include <numeric>

#include "ops/builder.h"
#include "program/graph_builder.h"

namespace ndb {
namespace {

// A write by indices ends in such an update, which would copy the whole array once more.
bool replaces_everything(const Graph& graph, const Graph::Node& node) {
  return node.op == &build::entry<"update">() &&
         graph.values[node.operands[1]].type == graph.values[node.result].type &&
         std::ranges::all_of(node.attributes.list("step"), [](int64_t step) { return step == 1; });
}

}  // namespace

Graph expanded(Graph graph) {
  std::vector<int> replacement(graph.values.size());
  std::iota(replacement.begin(), replacement.end(), 0);
  std::vector<Graph::Node> nodes = std::exchange(graph.nodes, {});
  GraphBuilder builder(std::move(graph));
  for (Graph::Node& node : nodes) {
    for (int& operand : node.operands) operand = replacement[operand];
    if (replaces_everything(builder.graph(), node)) {
      replacement[node.result] = node.operands[1];
      continue;
    }
    if (node.op->expand == nullptr) {
      builder.graph().nodes.push_back(std::move(node));
      continue;
    }
    Values operands;
    for (const int operand : node.operands) operands.push_back(builder.value_numbered(operand));
    const std::vector<Argument> arguments(operands.begin(), operands.end());
    replacement[node.result] = node.op->expand(node.attributes, arguments, nullptr).number();
  }
  for (int& output : builder.graph().outputs) output = replacement[output];
  return std::move(builder.graph());
}

}  // namespace ndb
