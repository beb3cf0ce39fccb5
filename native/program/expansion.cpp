#include "program/expansion.h"

#include <numeric>

#include "program/graph_builder.h"

namespace ndb {

Graph expanded(Graph graph) {
  std::vector<int> replacement(graph.values.size());
  std::iota(replacement.begin(), replacement.end(), 0);
  std::vector<Graph::Node> nodes = std::exchange(graph.nodes, {});
  GraphBuilder builder(std::move(graph));
  for (Graph::Node& node : nodes) {
    for (int& operand : node.operands) operand = replacement[operand];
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
