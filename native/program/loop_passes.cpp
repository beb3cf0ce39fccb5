#include "program/loop_passes.h"

#include "ops/builder.h"
#include "program/loop_ops.h"
#include "program/nan_guards.h"
#include "program/twin_scans.h"

namespace ndb {
namespace {

using Marks = std::vector<bool>;

// In a step, an op on more elements, or a product of more rows, is about as fast as it would be for
// all the steps together.
constexpr int64_t kFewElements = 16;
constexpr int64_t kFewRows = 24;
// What one scan may hold of values for all its steps. Lower leaves long scans slow.
constexpr double kMostHoistedBytes = 1 << 28;

// Items past the last mark stay.
std::vector<int> marked(const std::vector<int>& items, const Marks& marks) {
  std::vector<int> kept;
  for (size_t at = 0; at < items.size(); ++at) {
    if (at >= marks.size() || marks[at]) kept.push_back(items[at]);
  }
  return kept;
}

bool any_marked(const std::vector<int>& values, const Marks& marks) {
  return std::ranges::any_of(values, [&](int value) -> bool { return marks[value]; });
}

// Marks, by value, what the marked outputs need.
Marks needed_for(const Graph& graph, const Marks& outputs) {
  Marks needed(graph.values.size());
  for (const int output : marked(graph.outputs, outputs)) needed[output] = true;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->op->runs_if_unused) needed[node->result] = true;
    if (!any_marked(results_of(*node), needed)) continue;
    for (const int operand : node->operands) needed[operand] = true;
  }
  return needed;
}

// Only a scan has a use for the counts.
void refit(Graph::Node& loop, std::vector<Graph> bodies, const std::vector<int>& results,
           int64_t carries, int64_t scanned) {
  loop.result = results[0];
  loop.more_results.assign(results.begin() + 1, results.end());
  if (loop.op == &scan_op()) {
    const ScanForm form = ScanForm::of(loop.attributes);
    loop.attributes =
        ScanForm{form.length, carries, scanned, form.reverse}.with_step(std::move(bodies[0]));
    return;
  }
  for (size_t at = 0; at < bodies.size(); ++at)
    loop.attributes.bodies[at] = std::make_shared<const Graph>(std::move(bodies[at]));
}

// Gives the loop only these results, with any carry that they need, and only the operands it reads.
void keep_results(Graph::Node& loop, Marks kept) {
  const auto& bodies = loop.attributes.bodies;
  const bool is_scan = loop.op == &scan_op();
  const size_t tests = loop.op == &cond_op() ? 1 : 0;
  const size_t carries =
      is_scan ? ScanForm::of(loop.attributes).carries : first_captured(loop) - tests;
  const auto outputs_of = [&](size_t body) {
    return loop.op == &while_op() && body == 0 ? Marks{} : kept;
  };
  Marks inputs(loop.operands.size() - tests);
  for (Marks before; std::exchange(before, kept) != kept;) {
    for (size_t body = 0; body < bodies.size(); ++body) {
      const Marks needed = needed_for(*bodies[body], outputs_of(body));
      for (size_t at = 0; at < inputs.size(); ++at)
        inputs[at] = inputs[at] || needed[bodies[body]->inputs[at]];
    }
    for (size_t at = 0; at < carries; ++at) kept[at] = inputs[at] = kept[at] || inputs[at];
  }
  if (std::ranges::count(kept, false) + std::ranges::count(inputs, false) == 0) return;

  std::vector<Graph> lean;
  for (size_t at = 0; at < bodies.size(); ++at) {
    Graph& body = lean.emplace_back(*bodies[at]);
    body.inputs = marked(body.inputs, inputs);
    body.outputs = marked(body.outputs, outputs_of(at));
    drop_unneeded_nodes(body);
  }
  const auto rows = inputs.begin() + static_cast<int64_t>(carries);
  refit(loop, std::move(lean), marked(results_of(loop), kept),
        std::count(inputs.begin(), rows, true),
        is_scan ? std::count(rows, rows + ScanForm::of(loop.attributes).scanned, true) : 0);
  inputs.insert(inputs.begin(), tests, true);
  loop.operands = marked(loop.operands, inputs);
}

void drop_unread_results(Graph& graph) {
  Marks read(graph.values.size());
  for (const int output : graph.outputs) read[output] = true;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!node->op->runs_if_unused && !any_marked(results_of(*node), read)) continue;
    if (node->op->run_bodies != nullptr) {
      Marks kept;
      for (const int result : results_of(*node)) kept.push_back(read[result]);
      keep_results(*node, kept);
    }
    for (const int operand : node->operands) read[operand] = true;
  }
  drop_unneeded_nodes(graph);
}

// A carry that every step hands on unchanged becomes a captured value, which no step copies.
void capture_unchanged(Graph& graph, Graph::Node& loop) {
  const Graph& step = *loop.attributes.bodies.back();
  const bool is_scan = loop.op == &scan_op();
  Marks changes;
  for (size_t at = 0; at < (is_scan ? ScanForm::of(loop.attributes).carries : step.outputs.size());
       ++at)
    changes.push_back(step.outputs[at] != step.inputs[at]);
  const std::vector<int> results = results_of(loop);
  const std::vector<int> left = marked(results, changes);
  // A loop has a result. A while in which nothing changes may still never end.
  if (left.size() == results.size() || left.empty()) return;

  const auto unchanged_last = [&](const std::vector<int>& items) {
    std::vector<int> moved = marked(items, changes);
    for (size_t at = 0; at < changes.size(); ++at) {
      if (!changes[at]) moved.push_back(items[at]);
    }
    return moved;
  };
  for (size_t at = 0; at < changes.size(); ++at) {
    if (changes[at]) continue;
    Attributes same;
    same.set("shape", graph.values[results[at]].type.shape);
    graph.nodes.push_back({&build::entry<"reshape">(), same, {loop.operands[at]}, results[at]});
  }
  std::vector<Graph> bodies;
  for (const auto& body : loop.attributes.bodies)
    bodies.emplace_back(*body).inputs = unchanged_last(body->inputs);
  bodies.back().outputs = marked(step.outputs, changes);
  loop.operands = unchanged_last(loop.operands);
  refit(loop, std::move(bodies), left, std::ranges::count(changes, true),
        is_scan ? ScanForm::of(loop.attributes).scanned : 0);
}

// Adds nodes to a graph that make, for every row at once, values of a scan's step.
class RowHoister {
 public:
  RowHoister(Graph& graph, Graph::Node& scan)
      : graph_(graph),
        scan_(scan),
        form_(ScanForm::of(scan.attributes)),
        step_(*scan.attributes.bodies[0]),
        kinds_(step_.values.size(), Kind::carried),
        outside_(step_.values.size(), -1) {
    for (int64_t at = form_.carries; at < std::ssize(step_.inputs); ++at) {
      kinds_[step_.inputs[at]] = at < form_.carries + form_.scanned ? Kind::row : Kind::fixed;
      outside_[step_.inputs[at]] = scan.operands[at];
    }
    for (size_t value = 0; value < step_.values.size(); ++value) {
      if (step_.values[value].number) kinds_[value] = Kind::fixed;
    }
  }

  void run() {
    if (form_.length < 2) return;
    for (const Graph::Node& node : step_.nodes) kinds_[node.result] = kind_of(node);
    // A view is free in the step, so it leaves only for the sake of an op that reads it.
    Marks leaves(step_.values.size());
    double bytes = 0;
    for (auto node = step_.nodes.rbegin(); node != step_.nodes.rend(); ++node) {
      if (kinds_[node->result] == Kind::carried) continue;
      if (node->op->is_view() && !leaves[node->result]) continue;
      leaves[node->result] = true;
      for (const int operand : node->operands) leaves[operand] = true;
      if (!node->op->is_view()) bytes += static_cast<double>(type_of(node->result).bytes());
    }
    if (bytes == 0 || bytes * static_cast<double>(form_.length) > kMostHoistedBytes) return;

    std::vector<int> rows;
    for (Graph::Node& node : std::exchange(step_.nodes, {})) {
      if (leaves[node.result]) outside_[node.result] = for_every_row(node);
      const bool stays = !leaves[node.result] || node.op->is_view();
      stays ? step_.nodes.push_back(std::move(node)) : rows.push_back(node.result);
    }
    step_.inputs.insert(step_.inputs.begin() + form_.carries, rows.begin(), rows.end());
    for (int& row : rows) row = outside_[row];
    scan_.operands.insert(scan_.operands.begin() + form_.carries, rows.begin(), rows.end());
    form_.scanned += std::ssize(rows);
    scan_.attributes = form_.with_step(std::move(step_));
  }

 private:
  // Of a step's value: the same in every step, a row or a view of one, made from those, or other.
  enum class Kind : uint8_t { fixed, row, hoisted, carried };

  const Type& type_of(int value) const { return step_.values[value].type; }
  Dims with_steps(const Dims& shape) const { return Dims{form_.length} + shape; }

  Kind kind_of(const Graph::Node& node) const {
    const Dims& shape = type_of(node.result).shape;
    Kind kind = Kind::fixed;
    bool follows = false;
    for (const int operand : node.operands) {
      kind = std::max(kind, kinds_[operand]);
      follows = follows || (kinds_[operand] == Kind::hoisted && type_of(operand).shape == shape);
      if (type_of(operand).shape.size() == kMaxRank) return Kind::carried;
    }
    if (kind == Kind::fixed || kind == Kind::carried || shape.size() == kMaxRank ||
        shape.contains(0))
      return Kind::carried;
    if (node.op == &reshape_ || node.op == &slice_) return kind;
    if (node.op->elementwise)
      return follows || shape.product() <= kFewElements ? Kind::hoisted : Kind::carried;
    if (node.op->product != ProductKind::matrix) return Kind::carried;
    // A row's products with a matrix have the same bits among other rows.
    const bool gains = is_matrix_by_row(node) || (is_fixed_matrix(node.operands[1]) &&
                                                  shape.product() / shape.back() <= kFewRows);
    return gains ? Kind::hoisted : Kind::carried;
  }

  bool is_fixed_matrix(int value) const {
    return kinds_[value] == Kind::fixed && type_of(value).shape.size() == 2;
  }

  bool is_matrix_by_row(const Graph::Node& node) const {
    return node.op->product == ProductKind::matrix && is_fixed_matrix(node.operands[0]) &&
           type_of(node.operands[1]).shape.size() == 1;
  }

  int define(const Graph::Value& value) {
    graph_.values.push_back(value);
    return static_cast<int>(graph_.values.size()) - 1;
  }

  int add(const Op& op, const Attributes& attributes, std::vector<int> operands, const Type& type) {
    const int result = define({type, op.name});
    graph_.nodes.push_back({&op, attributes, std::move(operands), result});
    return result;
  }

  int reshaped(int value, const Dims& shape) {
    return add(reshape_, {{"shape", shape}}, {outside_[value]}, {type_of(value).dtype, shape});
  }

  int for_every_row(const Graph::Node& node) {
    const Type type{type_of(node.result).dtype, with_steps(type_of(node.result).shape)};
    if (node.op == &reshape_) return reshaped(node.operands[0], type.shape);
    if (node.op == &slice_) {
      return add(slice_,
                 {{"start", Dims{0} + node.attributes.list("start")},
                  {"step", Dims{1} + node.attributes.list("step")},
                  {"count", type.shape}},
                 {outside_[node.operands[0]]}, type);
    }
    if (is_matrix_by_row(node)) {
      const Type& matrix = type_of(node.operands[0]);
      const int transposed =
          add(build::entry<"permute">(), {{"axes", Dims{1, 0}}}, {outside_[node.operands[0]]},
              {matrix.dtype, {matrix.shape[1], matrix.shape[0]}});
      return add(*node.op, {{"interleaved", 1}}, {outside_[node.operands[1]], transposed}, type);
    }
    std::vector<int> operands;
    for (const int operand : node.operands) {
      if (outside_[operand] < 0) outside_[operand] = define(step_.values[operand]);
      const Dims& shape = type_of(operand).shape;
      const int missing = type.shape.size() - 1 - shape.size();
      operands.push_back(kinds_[operand] == Kind::fixed || missing == 0
                             ? outside_[operand]
                             : reshaped(operand, with_steps(Dims::filled(missing, 1) + shape)));
    }
    return add(*node.op, node.attributes, std::move(operands), type);
  }

  const Op& reshape_ = build::entry<"reshape">();
  const Op& slice_ = build::entry<"slice">();
  Graph& graph_;
  Graph::Node& scan_;
  ScanForm form_;
  Graph step_;
  std::vector<Kind> kinds_;   // by the step's values
  std::vector<int> outside_;  // likewise: the graph's value that stands for it
};

}  // namespace

std::vector<int> results_of(const Graph::Node& node) {
  std::vector<int> results{node.result};
  results.insert(results.end(), node.more_results.begin(), node.more_results.end());
  return results;
}

void drop_unneeded_nodes(Graph& graph) {
  const Marks needed = needed_for(graph, {});
  std::erase_if(graph.nodes,
                [&](const Graph::Node& node) { return !any_marked(results_of(node), needed); });
}

Graph with_lean_loops(Graph graph) {
  const auto is_loop = [](const Graph::Node& node) { return node.op->run_bodies != nullptr; };
  if (std::ranges::none_of(graph.nodes, is_loop)) return graph;
  merge_twin_scans(graph);
  drop_unread_results(graph);
  for (Graph::Node& node : std::exchange(graph.nodes, {})) {
    if (node.op != &scan_op() || !add_unguarded_first(graph, node))
      graph.nodes.push_back(std::move(node));
  }
  drop_unread_results(graph);
  for (Graph::Node& node : std::exchange(graph.nodes, {})) {
    if (node.op == &scan_op() || node.op == &while_op()) capture_unchanged(graph, node);
    if (node.op == &scan_op()) RowHoister(graph, node).run();
    graph.nodes.push_back(std::move(node));
  }
  drop_unread_results(graph);
  return graph;
}

}  // namespace ndb
