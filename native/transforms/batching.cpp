#include "transforms/batching.h"

#include "transforms/batching_rules.h"

namespace ndb {
namespace batching {
namespace {

// Gives each inactive row the operands of an active one, which are as safe as the loop's own. An
// index is simply 0, so that the array that it reads need not be copied.
void disarm(RowsList& operands, const Op& op, const Value& active) {
  const bool has_indices = op.first_index != kNoIndices;
  for (Rows& rows : std::span(operands).subspan(has_indices ? op.first_index : 0)) {
    if (!rows.is_stacked) continue;
    const Value kept = with_trailing_axes(active, rows.rank());
    if (has_indices) {
      rows.value = where(kept, rows.value, 0);
    } else {
      const Value first_active = build::op<"argmax">({active}, {{"axis", 0}});
      rows.value = where(kept, rows.value, stopped(take(rows.value, first_active)));
    }
  }
}

RowsList no_rows(const Graph& graph, const Graph::Node& node) {
  RowsList results;
  for (size_t at = 0; at <= node.more_results.size(); ++at) {
    const Type& type = graph.values[at == 0 ? node.result : node.more_results[at - 1]].type;
    results.push_back({Batch{0}.zeros(type), true});
  }
  return results;
}

RowsList batched_node(const Graph& graph, const Graph::Node& node, RowsList operands,
                      const Batch& batch) {
  if (std::ranges::none_of(operands, &Rows::is_stacked)) {
    const Values values = values_of(operands);
    RowsList results;
    for (Value& result : applied(node, std::vector<Argument>(values.begin(), values.end())))
      results.push_back({std::move(result), false});
    return results;
  }
  const bool has_bodies = node.op->run_bodies != nullptr;
  if (batch.count == 0 && !has_bodies) return no_rows(graph, node);
  if (batch.count > 0 && batch.active != nullptr && may_fail(graph, node))
    disarm(operands, *node.op, *batch.active);
  const BatchedNode call{node, operands, graph.values[node.result].type.shape, {batch.count}};
  return has_bodies ? through_bodies(call) : all_stacked(by_rule(call));
}

Closure traced_for_row(const Body& body, std::span<const Type> types) {
  try {
    return traced(body, types).with_captured_as_inputs();
  } catch (const NeedsValue& error) {
    throw NeedsValue(NDB_INVALID_VALUE,
                     join("the rows' results are stacked, so no shape may depend on a row's "
                          "values; use `where` in place of a mask (",
                          error.what(), ")"));
  }
}

}  // namespace

bool may_fail(const Graph& graph, const Graph::Node& node) {
  const Op& op = *node.op;
  if (op.run_bodies != nullptr || op.first_index != kNoIndices) return true;
  return op.refuses_values && !(op.elementwise && is_float(graph.values[node.result].type.dtype));
}

RowsList batched(const Graph& graph, const RowsList& inputs, const Batch& batch) {
  std::vector<std::optional<Rows>> values(graph.values.size());
  for (size_t at = 0; at < inputs.size(); ++at) values[graph.inputs[at]] = inputs[at];
  const auto listed = [&](const std::vector<int>& numbers) {
    RowsList list;
    for (const int value : numbers) {
      const auto& [type, name, number] = graph.values[value];
      if (number && !values[value])
        values[value] = {as_array(Argument(*number, type.dtype)), false};
      list.push_back(values[value].value());
    }
    return list;
  };
  for (const Graph::Node& node : graph.nodes) {
    RowsList results = batched_node(graph, node, listed(node.operands), batch);
    for (size_t at = 0; at < results.size(); ++at)
      values[at == 0 ? node.result : node.more_results[at - 1]] = std::move(results[at]);
  }
  return listed(graph.outputs);
}

}  // namespace batching

Values vmap(const Body& body, const Values& inputs, std::span<const int64_t> shared) {
  using namespace batching;
  require(!inputs.empty(), "there is no array to map over");
  std::vector<Type> row_types;
  for (const Value& input : inputs) {
    require(input.rank() > 0, "an array without axes has no rows to map over");
    require(input.shape[0] == inputs[0].shape[0], "the mapped axes must have one length, got ",
            inputs[0].shape[0], " and ", input.shape[0]);
    row_types.push_back({input.dtype, input.shape.from(1)});
  }
  const auto [graph, captured] = traced_for_row(body, row_types);
  RowsList operands = all_stacked(inputs);
  for (const Value& value : captured) operands.push_back({value, false});
  const Batch batch{inputs[0].shape[0]};
  Values results;
  for (const Rows& rows : batched(graph, operands, batch)) {
    const bool is_shared = std::ranges::find(shared, std::ssize(results)) != shared.end();
    require(!is_shared || !rows.is_stacked, "result ", results.size(),
            " depends on a mapped argument, so its entry in out_axes cannot be None");
    results.push_back(is_shared ? rows.value : batch.stacked(rows));
  }
  return results;
}

}  // namespace ndb
