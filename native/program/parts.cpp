#include "program/parts.h"

#include <map>
#include <numeric>

#include "ops/complex.h"
#include "program/graph_builder.h"
#include "program/loop_passes.h"

namespace ndb {

using build::entry;

namespace {

// Finds the joins that end one sum, difference or product of two stored complex values.
class LoneOps {
 public:
  explicit LoneOps(const Graph& graph) : makers_(graph.values.size()), reads_(graph.values.size()) {
    for (const Graph::Node& node : graph.nodes) {
      makers_[node.result] = &node;
      for (const int operand : node.operands) ++reads_[operand];
    }
    for (const int output : graph.outputs) ++reads_[output];
  }

  void rewrite(Graph::Node& join) const {
    const int re = join.operands[0], im = join.operands[1];
    const auto become = [&](const Op& op, std::initializer_list<Wholes> found) {
      const Wholes first = *found.begin();
      if (!first || std::ranges::count(found, first) != std::ssize(found)) return;
      join.op = build::on_whole_operands(op);
      join.operands = {(*first)[0], (*first)[1]};
    };
    const Op &add = entry<"add">(), &subtract = entry<"subtract">(), &times = entry<"multiply">();
    for (const Op* op : {&add, &subtract})
      become(*op, {wholes_of(re, *op, 0, 0), wholes_of(im, *op, 1, 1)});
    const Graph::Node* real = maker_of(re, subtract);
    const Graph::Node* imaginary = maker_of(im, add);
    if (real == nullptr || imaginary == nullptr) return;
    become(times,
           {wholes_of(real->operands[0], times, 0, 0), wholes_of(real->operands[1], times, 1, 1),
            wholes_of(imaginary->operands[0], times, 0, 1),
            wholes_of(imaginary->operands[1], times, 1, 0)});
  }

 private:
  using Wholes = std::optional<std::array<int, 2>>;

  // Null unless it is this op, and only one node reads what it computes.
  const Graph::Node* maker_of(int value, const Op& op) const {
    const Graph::Node* node = makers_[value];
    return node != nullptr && node->op == &op && (op.is_view() || reads_[value] == 1) ? node
                                                                                      : nullptr;
  }

  // If the value is `op` of these parts of two complex values. The real part is 0.
  Wholes wholes_of(int value, const Op& op, int first, int second) const {
    const Graph::Node* node = maker_of(value, op);
    if (node == nullptr) return std::nullopt;
    const auto view = [&](int side, int part) {
      return maker_of(node->operands[side],
                      part == 0 ? entry<"real_part">() : entry<"imag_part">());
    };
    if (view(0, first) == nullptr || view(1, second) == nullptr) return std::nullopt;
    return std::array{view(0, first)->operands[0], view(1, second)->operands[0]};
  }

  std::vector<const Graph::Node*> makers_;
  std::vector<int> reads_;
};

// Splitting and joining would take longer than such an op.
void keep_lone_ops_whole(Graph& graph) {
  constexpr int64_t kFewestElements = 32;
  const LoneOps lone(graph);
  for (Graph::Node& node : graph.nodes) {
    if (node.op == &entry<"from_parts">() &&
        graph.values[node.result].type.shape.product() >= kFewestElements)
      lone.rewrite(node);
  }
  drop_unneeded_nodes(graph);
}

}  // namespace

Graph with_parts_forwarded(Graph graph, Device device) {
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
  if (device == Device::cpu) keep_lone_ops_whole(builder.graph());
  return std::move(builder.graph());
}

}  // namespace ndb
