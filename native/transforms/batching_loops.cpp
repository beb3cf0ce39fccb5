// The batching rules of `scan`, `while` and `cond`.
#include "program/loop_ops.h"
#include "transforms/batching_rules.h"
#include "transforms/loops.h"

namespace ndb::batching {
namespace {

// For each of some values, whether it is stacked.
using Flags = std::vector<bool>;

Flags flags_of(std::span<const Rows> list) {
  Flags flags;
  for (const Rows& rows : list) flags.push_back(rows.is_stacked);
  return flags;
}

const Graph& body_of(const Graph::Node& node, size_t number) {
  return *node.attributes.bodies[number];
}

Flags stacked_outputs(const Graph& graph, const Flags& inputs);

// A carry is stacked if any step would make it so. Gives the flags of the step's outputs.
Flags settle_carry(const Graph& step, Flags& inputs, size_t carries) {
  while (true) {
    Flags outputs = stacked_outputs(step, inputs);
    bool has_grown = false;
    for (size_t at = 0; at < carries; ++at) {
      has_grown = has_grown || (outputs[at] && !inputs[at]);
      outputs[at] = inputs[at] = outputs[at] || inputs[at];
    }
    if (!has_grown) return outputs;
  }
}

Flags stacked_results(const Graph::Node& node, Flags operands) {
  Flags results(1 + node.more_results.size(), std::ranges::count(operands, true) > 0);
  if (!results[0] || node.op->run_bodies == nullptr) return results;
  if (node.op == &scan_op())
    return settle_carry(body_of(node, 0), operands, ScanForm::of(node.attributes).carries);
  if (node.op == &while_op()) {
    const Flags carry = settle_carry(body_of(node, 1), operands, results.size());
    return stacked_outputs(body_of(node, 0), operands)[0] ? results : carry;
  }
  if (operands[0]) return results;
  operands.erase(operands.begin());
  const Flags if_true = stacked_outputs(body_of(node, 0), operands);
  const Flags if_false = stacked_outputs(body_of(node, 1), operands);
  for (size_t at = 0; at < results.size(); ++at) results[at] = if_true[at] || if_false[at];
  return results;
}

// Which outputs `batched` will stack.
Flags stacked_outputs(const Graph& graph, const Flags& inputs) {
  Flags is_stacked(graph.values.size());
  for (size_t at = 0; at < inputs.size(); ++at) is_stacked[graph.inputs[at]] = inputs[at];
  const auto listed = [&](const std::vector<int>& values) {
    Flags flags;
    for (const int value : values) flags.push_back(is_stacked[value]);
    return flags;
  };
  for (const Graph::Node& node : graph.nodes) {
    const Flags results = stacked_results(node, listed(node.operands));
    for (size_t at = 0; at < results.size(); ++at)
      is_stacked[at == 0 ? node.result : node.more_results[at - 1]] = results[at];
  }
  return listed(graph.outputs);
}

// The values, with those stacked that the flags ask for.
Values conformed(std::span<const Rows> list, const Flags& flags, const Batch& batch) {
  Values values;
  for (size_t at = 0; at < list.size(); ++at)
    values.push_back(flags[at] ? batch.stacked(list[at]) : list[at].value);
  return values;
}

// The first of `list` are replaced by these values.
RowsList with_values(RowsList list, std::span<const Value> values, const Flags& flags) {
  for (size_t at = 0; at < values.size(); ++at) list[at] = {values[at], flags[at]};
  return list;
}

RowsList flagged(const Values& values, const Flags& flags) {
  return with_values(RowsList(values.size()), values, flags);
}

// Between the batch and the steps.
Value swap_first_axes(const Value& x) { return moveaxis(x, {0}, {1}); }

RowsList batched_scan(const BatchedNode& call, const Flags& results) {
  const ScanForm form = ScanForm::of(call.attributes());
  const std::span<const Rows> operands = call.operands;
  Flags inputs = flags_of(operands);
  std::copy_n(results.begin(), form.carries, inputs.begin());
  Values xs;
  for (const Rows& x : operands.subspan(form.carries, form.scanned))
    xs.push_back(x.is_stacked ? swap_first_axes(x.value) : x.value);
  const auto step = [&](const Values& given) {
    return conformed(
        batched(body_of(call.node, 0), with_values(call.operands, given, inputs), call.batch),
        results, call.batch);
  };
  Values outputs = scan(step, conformed(operands.first(form.carries), results, call.batch), xs,
                        form.length, form.reverse);
  for (size_t at = form.carries; at < outputs.size(); ++at) {
    if (results[at]) outputs[at] = swap_first_axes(outputs[at]);
  }
  return flagged(outputs, results);
}

// The graph's outputs in the active rows, and `others` in the rest.
Values where_active(const Value& active, const Graph& graph, const RowsList& inputs,
                    std::span<const Value> others) {
  Values merged;
  for (const Rows& rows : batched(graph, inputs, {active.shape[0], &active}))
    merged.push_back(
        where(with_trailing_axes(active, rows.rank()), rows.value, others[merged.size()]));
  return merged;
}

// It runs until every row has stopped. The carry's last array says which have not.
Values while_any(const BatchedNode& call, Values carry) {
  const Flags stacked(carry.size(), true);
  const auto inputs_for = [&](const Values& state) {
    return with_values(call.operands, std::span(state).first(stacked.size()), stacked);
  };
  const auto with_test = [&](Values state) {
    state.push_back(batched(body_of(call.node, 0), inputs_for(state), call.batch)[0].value);
    return state;
  };
  const auto step = [&](const Values& state) {
    return with_test(where_active(state.back(), body_of(call.node, 1), inputs_for(state), state));
  };
  const auto any_active = [](const Values& state) { return Values{any(state.back(), {})}; };
  carry = while_loop(any_active, step, with_test(std::move(carry)));
  carry.pop_back();
  return carry;
}

RowsList batched_while(const BatchedNode& call, const Flags& results) {
  const Values carry =
      conformed(std::span(call.operands).first(results.size()), results, call.batch);
  const RowsList first = with_values(call.operands, carry, results);
  if (stacked_outputs(body_of(call.node, 0), flags_of(first))[0])
    return flagged(while_any(call, carry), results);
  const auto apply = [&](size_t body, const Values& state) {
    return batched(body_of(call.node, body), with_values(first, state, results), call.batch);
  };
  const auto test = [&](const Values& state) { return values_of(apply(0, state)); };
  const auto step = [&](const Values& state) {
    return conformed(apply(1, state), results, call.batch);
  };
  return flagged(while_loop(test, step, carry), results);
}

bool may_fail(const Graph& graph) {
  return std::ranges::any_of(
      graph.nodes, [&](const Graph::Node& node) { return batching::may_fail(graph, node); });
}

// As `where_active`, for a branch that no row may take. One that could fail then does not run.
Values where_taken(const Value& taken, const Graph& branch, const RowsList& inputs,
                   const Values& others) {
  if (!may_fail(branch)) return where_active(taken, branch, inputs, others);
  Values operands = values_of(inputs);
  operands.insert(operands.end(), others.begin(), others.end());
  const auto skip = [&](const Values& given) {
    return Values(given.begin() + std::ssize(inputs), given.end());
  };
  const auto run = [&](const Values& given) {
    const std::span own = std::span(given).first(inputs.size());
    return where_active(taken, branch, with_values(inputs, own, flags_of(inputs)), skip(given));
  };
  return cond(any(taken, {}), run, skip, operands);
}

// Each row chooses for itself, so both branches run on the whole batch.
Values selected(const BatchedNode& call, const RowsList& inputs) {
  const Value& test = call.operands[0].value;
  const Graph& if_false = body_of(call.node, 1);
  Values others;
  if (may_fail(if_false)) {
    for (const int output : if_false.outputs)
      others.push_back(call.batch.zeros(if_false.values[output].type));
    others = where_taken(~test, if_false, inputs, others);
  } else {
    others = call.batch.stacked(batched(if_false, inputs, call.batch));
  }
  return where_taken(test, body_of(call.node, 0), inputs, others);
}

RowsList batched_cond(const BatchedNode& call, const Flags& results) {
  const Rows& test = call.operands[0];
  const RowsList inputs(call.operands.begin() + 1, call.operands.end());
  if (test.is_stacked) return flagged(selected(call, inputs), results);
  const auto branch = [&](size_t number) {
    return [&, number](const Values& given) {
      return conformed(
          batched(body_of(call.node, number), flagged(given, flags_of(inputs)), call.batch),
          results, call.batch);
    };
  };
  return flagged(cond(test.value, branch(0), branch(1), values_of(inputs)), results);
}

}  // namespace

RowsList through_bodies(const BatchedNode& call) {
  const Flags results = stacked_results(call.node, flags_of(call.operands));
  if (call.node.op == &scan_op()) return batched_scan(call, results);
  return call.node.op == &while_op() ? batched_while(call, results) : batched_cond(call, results);
}

}  // namespace ndb::batching
