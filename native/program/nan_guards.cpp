#include "program/nan_guards.h"

#include <numeric>

#include "ops/builder.h"
#include "program/loop_ops.h"
#include "program/loop_passes.h"

namespace ndb {
namespace {

// Fewer steps do not repay a second program.
constexpr int64_t kFewestSteps = 32;
// Marks the scan in the branch, which would otherwise be split again.
constexpr std::string_view kGuardedRule = "guarded";

// Each element of the result is NaN if one that it depends on is.
bool spreads_nan(const Op& op) {
  constexpr std::string_view kNames[] = {"add",
                                         "subtract",
                                         "multiply",
                                         "divide",
                                         "negative",
                                         "fma",
                                         "cast",
                                         "copy",
                                         "where",
                                         "sum",
                                         "conv",
                                         "matmul",
                                         "concat",
                                         "update",
                                         "gather",
                                         "conv_weight_gradient",
                                         "avg_pool_gradient"};
  return op.is_view() || std::ranges::count(kNames, op.name) > 0;
}

// A step without its guards. Each element of a suspect value is either right or NaN.
class UnguardedStep {
 public:
  UnguardedStep(Graph step, int64_t carries)
      : graph_(std::move(step)), carries_(carries), is_suspect_(graph_.values.size()) {}

  // Gives false if there is no guard, or a NaN could turn into a wrong number.
  bool prepare() { return drop_guards() && follow_suspects(); }

  const Graph& graph() const { return graph_; }
  bool is_suspect_output(size_t position) const { return is_suspect_[graph_.outputs[position]]; }

 private:
  bool drop_guards() {
    std::vector<const Graph::Node*> makers(graph_.values.size());
    for (const Graph::Node& node : graph_.nodes) makers[node.result] = &node;
    const auto operands_of = [&](int value, const Op& op) {
      const Graph::Node* maker = makers[value];
      return maker != nullptr && maker->op == &op ? maker->operands : std::vector<int>();
    };
    std::vector<int> kept(graph_.values.size());
    std::iota(kept.begin(), kept.end(), 0);
    for (const Graph::Node& node : graph_.nodes) {
      if (node.op != &build::entry<"where">()) continue;
      const int x = node.operands[2];
      for (const int test : operands_of(node.operands[0], build::entry<"bitwise_and">())) {
        if (operands_of(test, build::entry<"isnan">()) != std::vector{x} ||
            graph_.values[x].type != graph_.values[node.result].type)
          continue;
        kept[node.result] = kept[x];
        is_suspect_[kept[x]] = true;
      }
    }
    for (Graph::Node& node : graph_.nodes) {
      for (int& operand : node.operands) operand = kept[operand];
    }
    for (int& output : graph_.outputs) output = kept[output];
    drop_unneeded_nodes(graph_);
    return std::ranges::count(is_suspect_, true) > 0;
  }

  bool follow_suspects() {
    for (std::vector<bool> before; std::exchange(before, is_suspect_) != is_suspect_;) {
      for (const Graph::Node& node : graph_.nodes) {
        if (std::ranges::none_of(node.operands, [&](int at) -> bool { return is_suspect_[at]; }))
          continue;
        if (!spreads_nan(*node.op) || !is_float(graph_.values[node.result].type.dtype))
          return false;
        is_suspect_[node.result] = true;
      }
      for (int64_t at = 0; at < carries_; ++at) {
        if (is_suspect_output(at)) is_suspect_[graph_.inputs[at]] = true;
      }
    }
    return true;
  }

  Graph graph_;
  int64_t carries_;
  std::vector<bool> is_suspect_;  // by value
};

int define(Graph& graph, Type type) {
  graph.values.push_back({std::move(type), "guard"});
  return static_cast<int>(graph.values.size()) - 1;
}

// The same node on other operands, with new values of `to` for its results.
Graph::Node moved(Graph::Node node, const Graph& from, Graph& to, std::vector<int> operands) {
  node.operands = std::move(operands);
  node.result = define(to, from.values[node.result].type);
  for (int& result : node.more_results) result = define(to, from.values[result].type);
  return node;
}

// A NaN shows in a sum. So may two infinities, which costs only time.
int has_nan(Graph& graph, int value) {
  const Type type = graph.values[value].type;
  Attributes every_axis;
  every_axis.set("axes", axes_in_order(type.shape.size()));
  const int total = define(graph, {type.dtype, {}});
  graph.nodes.push_back({&build::entry<"sum">(), every_axis, {value}, total});
  graph.nodes.push_back(
      {&build::entry<"isnan">(), {}, {total}, define(graph, {DType::boolean, {}})});
  return graph.nodes.back().result;
}

}  // namespace

bool add_unguarded_first(Graph& graph, const Graph::Node& scan) {
  const ScanForm form = ScanForm::of(scan.attributes);
  if (form.length < kFewestSteps || scan.rule == kGuardedRule) return false;
  UnguardedStep step(*scan.attributes.bodies[0], form.carries);
  if (!step.prepare()) return false;

  Graph::Node attempt = moved(scan, graph, graph, scan.operands);
  attempt.attributes = form.with_step(step.graph());
  const std::vector<int> found = results_of(graph.nodes.emplace_back(std::move(attempt)));
  int failed = define(graph, {DType::boolean, {}});
  graph.values[failed].number = Scalar(false);
  for (size_t at = 0; at < found.size(); ++at) {
    if (!step.is_suspect_output(at)) continue;
    const std::vector<int> either{failed, has_nan(graph, found[at])};
    failed = define(graph, {DType::boolean, {}});
    graph.nodes.push_back({&build::entry<"bitwise_or">(), {}, either, failed});
  }

  Graph::Node branch{&cond_op(), {}, {failed}, scan.result, scan.more_results};
  Graph keep;
  for (const std::vector<int>* values : {&scan.operands, &found}) {
    for (const int value : *values) {
      branch.operands.push_back(value);
      keep.inputs.push_back(define(keep, graph.values[value].type));
    }
  }
  const auto first_found = keep.inputs.begin() + std::ssize(scan.operands);
  keep.outputs.assign(first_found, keep.inputs.end());
  Graph repeat = keep;
  repeat.nodes.push_back(moved(scan, graph, repeat, {keep.inputs.begin(), first_found}));
  repeat.nodes.back().rule = kGuardedRule;
  repeat.outputs = results_of(repeat.nodes.back());
  branch.attributes.bodies = {std::make_shared<const Graph>(std::move(repeat)),
                              std::make_shared<const Graph>(std::move(keep))};
  graph.nodes.push_back(std::move(branch));
  return true;
}

}  // namespace ndb
