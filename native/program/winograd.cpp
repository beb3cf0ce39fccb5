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

bool suits(const Graph::Node& conv, const Dims& weights) {
  return weights.from(2) == Dims{3, 3} && std::min(weights[0], weights[1]) >= kFewestChannels &&
         conv.attributes.list("stride") == Dims{1, 1} &&
         conv.attributes.list("dilation") == Dims{1, 1} && conv.attributes.number("groups") == 1;
}

}  // namespace

Graph with_winograd(Graph graph) {
  const std::set<int> constants(graph.constants.begin(), graph.constants.end());
  for (Graph::Node& node : graph.nodes) {
    if (node.op->product != ProductKind::convolution || !constants.contains(node.operands[1]) ||
        !suits(node, graph.values[node.operands[1]].type.shape))
      continue;
    const int64_t pixels = graph.values[node.result].type.shape.from(2).product();
    if (pixels >= kFewestPixelsForTwo)
      node.attributes.set("winograd", {pixels >= kFewestPixelsForFour ? 4 : 2});
  }
  return graph;
}

}  // namespace ndb
