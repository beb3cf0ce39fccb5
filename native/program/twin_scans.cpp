#include "program/twin_scans.h"

#include <map>

#include "ops/builder.h"
#include "program/graph_builder.h"
#include "program/loop_ops.h"

namespace ndb {
namespace {

// With the outputs of the first and then those of the second. A builder adds each op once, so it
// finds what they share.
std::optional<Graph> joint_step(const Graph& first, const Graph& second, int64_t carries) {
  GraphBuilder builder;
  Values inputs;
  for (const int input : first.inputs) inputs.push_back(builder.input(first.values[input].type));
  Values outputs = applied(first, inputs);
  const Values others = applied(second, inputs);
  outputs.insert(outputs.end(), others.begin(), others.end());
  Graph joint = builder.finish(outputs).graph;
  const auto repeated = joint.outputs.begin() + std::ssize(first.outputs);
  if (!joint.constants.empty() || !std::equal(repeated, repeated + carries, joint.outputs.begin()))
    return std::nullopt;
  joint.outputs.erase(repeated, repeated + carries);
  return joint;
}

int result_of(const Graph::Node& node, int64_t at) {
  return at == 0 ? node.result : node.more_results[at - 1];
}

// Whether the node at `position` could take the later scan's work over.
bool absorbed(Graph& graph, size_t position, const Graph::Node& later) {
  Graph::Node& scan = graph.nodes[position];
  const ScanForm form = ScanForm::of(scan.attributes);
  const auto [length, carries, scanned, reverse] = ScanForm::of(later.attributes);
  if (length != form.length || carries != form.carries || scanned != form.scanned ||
      reverse != form.reverse)
    return false;
  std::optional<Graph> step =
      joint_step(*scan.attributes.bodies[0], *later.attributes.bodies[0], carries);
  if (!step) return false;
  scan.attributes = form.with_step(std::move(*step));
  for (int64_t at = carries; at <= std::ssize(later.more_results); ++at)
    scan.more_results.push_back(result_of(later, at));
  for (int64_t at = 0; at < carries; ++at) {
    const int result = result_of(later, at);
    Attributes same;
    same.set("shape", graph.values[result].type.shape);
    graph.nodes.push_back(
        {&build::entry<"reshape">(), same, {result_of(graph.nodes[position], at)}, result});
  }
  return true;
}

}  // namespace

void merge_twin_scans(Graph& graph) {
  std::map<std::vector<int>, size_t> latest;  // by its operands, a scan's position
  for (Graph::Node& node : std::exchange(graph.nodes, {})) {
    if (node.op == &scan_op()) {
      const auto [found, is_new] = latest.emplace(node.operands, graph.nodes.size());
      if (!is_new && absorbed(graph, found->second, node)) continue;
      found->second = graph.nodes.size();
    }
    graph.nodes.push_back(std::move(node));
  }
}

}  // namespace ndb
