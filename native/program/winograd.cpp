#include "program/winograd.h"

#include <set>

namespace ndb {
namespace {

// With fewer, the transforms cost more than the multiplications that they save.
constexpr int64_t kFewestChannels = 32;
// The transformed weights are 4 or 1.8 times as large. On smaller images, reading them takes
// longer than the multiplications saved.
constexpr int64_t kFewestPixelsForFour = 150;
constexpr int64_t kFewestPixelsForTwo = 36;
constexpr int64_t kMostFiltersForTwo = 128 << 10;

constexpr int64_t kAmpleSide = 4096;

}  // namespace

bool suits_winograd(const Op& op, const Attributes& attributes, const Dims& weights) {
  return op.product == ProductKind::convolution && weights.from(2) == Dims{3, 3} &&
         std::min(weights[0], weights[1]) >= kFewestChannels &&
         attributes.list("stride") == Dims{1, 1} && attributes.list("dilation") == Dims{1, 1} &&
         attributes.number("groups") == 1;
}

Graph with_winograd(Graph graph) {
  const std::set<int> constants(graph.constants.begin(), graph.constants.end());
  for (Graph::Node& node : graph.nodes) {
    if (node.op->product != ProductKind::convolution || !constants.contains(node.operands[1]) ||
        !suits_winograd(*node.op, node.attributes, graph.values[node.operands[1]].type.shape))
      continue;
    const int64_t pixels = graph.values[node.result].type.shape.from(2).product();
    const int64_t filters = graph.values[node.operands[1]].type.shape.first(2).product();
    if (pixels >= kFewestPixelsForFour) {
      node.attributes.set("winograd", {4});
    } else if (pixels >= kFewestPixelsForTwo && filters <= kMostFiltersForTwo) {
      node.attributes.set("winograd", {2});
    }
  }
  return graph;
}

std::optional<std::string> packing_at_any_size(const Op& op, const Attributes& attributes,
                                               const Type& weights, Backend& backend) {
  const bool convolves = op.product == ProductKind::convolution;
  // Packing relies on the op's rule, so that must pass on some first operand.
  Dims input{1, weights.shape.size() < 2 ? 1 : weights.shape[weights.shape.size() - 2]};
  if (convolves && weights.shape.size() >= 3) {
    input = Dims{0, weights.shape[1] * attributes.number("groups")} +
            Dims::filled(weights.shape.size() - 2, kAmpleSide);
  }
  std::array operands{Operand{weights.dtype, input}, Operand{weights.dtype, weights.shape}};
  try {
    if (infer(op, attributes, operands).dtype != weights.dtype) return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
  return backend.packing(op, attributes, weights);
}

}  // namespace ndb
