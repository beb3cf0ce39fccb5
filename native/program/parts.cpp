#include "program/parts.h"

#include <map>
#include <numeric>

#include "ops/builder.h"
#include "program/graph_builder.h"
#include "program/loop_passes.h"

namespace ndb {

using build::entry;

Graph with_parts_forwarded(Graph graph) {
  const Op* const join = &entry<"from_parts">();
  if (std::ranges::count(graph.nodes, join, &Graph::Node::op) == 0) return graph;
  std::vector<int> replacement(graph.values.size());
  std::iota(replacement.begin(), replacement.end(), 0);
  std::vector<Graph::Node> nodes = std::exchange(graph.nodes, {});
  GraphBuilder builder(std::move(graph));
  const auto viewed = [&](const Op& view, const Attributes& attributes, int value) {
    const Value source = builder.value_numbered(value);
    return builder.record(view, attributes, std::array{Argument(source)}).number();
  };
  using Pair = std::array<int, 2>;
  std::unordered_map<int, Pair> parts;  // of complex values
  std::map<Pair, int> wholes;           // by their two views
  for (Graph::Node& node : nodes) {
    for (int& operand : node.operands) operand = replacement[operand];
    const Type type = builder.graph().values[node.result].type;
    const int first = node.operands.empty() ? -1 : node.operands[0];
    if (node.op == &entry<"real_part">() || node.op == &entry<"imag_part">()) {
      if (!parts.contains(first)) {
        const Pair views{viewed(entry<"real_part">(), {}, first),
                         viewed(entry<"imag_part">(), {}, first)};
        wholes[parts[first] = views] = first;
      }
      replacement[node.result] = parts[first][node.op == &entry<"imag_part">() ? 1 : 0];
      continue;
    }
    if (node.op == join) {
      Pair own{first, node.operands[1]};
      if (const auto whole = wholes.find(own); whole != wholes.end()) {
        replacement[node.result] = whole->second;
        continue;
      }
      for (int& part : own) {
        if (builder.graph().values[part].type.shape != type.shape)
          part = viewed(entry<"broadcast">(), {{"shape", type.shape}}, part);
      }
      parts[node.result] = own;
    } else if (node.op->is_view() && is_complex(type.dtype) && parts.contains(first) &&
               !wholes.contains(parts[first])) {
      Pair own = parts[first];
      for (int& part : own) part = viewed(*node.op, node.attributes, part);
      parts[node.result] = own;
    }
    builder.graph().nodes.push_back(std::move(node));
  }
  for (int& output : builder.graph().outputs) output = replacement[output];
  drop_unneeded_nodes(builder.graph());
  return std::move(builder.graph());
}

}  // namespace ndb
