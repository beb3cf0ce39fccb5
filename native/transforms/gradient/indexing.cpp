// The rules for ops that only move elements: views, joining, indexing and sorting.
#include "ops/indexing.h"

#include "transforms/gradient/rules.h"

namespace ndb::gradient {
namespace {

Value with_indices(const Op& op, std::vector<Argument> operands, const Values& indices,
                   const Attributes& attributes) {
  operands.insert(operands.end(), indices.begin(), indices.end());
  return run(op, operands, attributes);
}

Value scattered(V x, const Argument& values, const Values& indices, int64_t axis, Merge merge) {
  return with_indices(entry<"scatter">(), {x, values}, indices,
                      {{"axis", axis}, {"merge", static_cast<int64_t>(merge)}});
}

Values indices_of(const Site& at) {
  Values indices;
  for (int next = at.step.rules->op->first_index; next < std::ssize(at.step.operands); ++next)
    indices.push_back(at.operand(next));
  return indices;
}

Value unpermuted(const Site& at) {
  return moveaxis(at.g, axes_in_order(at.g.rank()), at.list("axes"));
}

Share of_sliced(const Site& at) { return {at.g, &at.step.attributes}; }
Value of_updated(const Site& at) { return op<"update">({at.g, 0}, at.step.attributes); }
Value of_update(const Site& at) { return op<"slice">({at.g}, at.step.attributes); }

Value of_part(const Site& at) {
  return along(at.g, at.axis(), at.step.starts[at.position], at.step.starts[at.position + 1]);
}

// Adds each element of `g` to these positions of its line along an axis of `x`.
Value along_lines(V g, V chosen, V x, int axis) {
  Values indices;
  for (int each = 0; each < x.rank(); ++each) {
    indices.push_back(each == axis ? chosen
                                   : positions_on(x.shape[each], each, x.rank(), x.device));
  }
  return ungathered(g, x.shape, indices, 0);
}

Value untaken(V g, V chosen, const Site& at) {
  V x = at.x();
  const int axis = normalize_axis(at.axis(), x.rank());
  if (chosen.shape[axis] != 1) return along_lines(g, chosen, x, axis);
  // As a label is: this fuses, and plainly keeps samples apart.
  const Value wanted = to_device(build::as(chosen, DType::int64), x.device) % x.shape[axis];
  return where(equal(positions_on(x.shape[axis], axis, x.rank(), x.device), wanted), g, 0);
}

Value unsorted(V g, const Site& at) {
  return untaken(g, op<"argsort">({at.x()}, at.step.attributes), at);
}

// For a sort along the last axis. Each run of equal values gets the mean of its gradients.
Value shared_by_ties(const Site& at) {
  const Value changes = not_equal(along(at.y, -1, 1), along(at.y, -1, 0, -1));
  const Value runs = padded(op<"cumulative_sum">({changes}, {{"axis", -1}}), -1, 1, 0, 0);
  const Value sums = along_lines(at.g, runs, at.x(), at.y.rank() - 1);
  const Value sizes = along_lines(ones({}, at.g), runs, at.x(), at.y.rank() - 1);
  return unsorted(take_along_axis(sums / op<"maximum">({sizes, 1}), runs, -1), at);
}

Value of_scatter(const Site& at) {
  V g = at.g;
  V x = at.x();
  V values = at.operand(1);
  const Values indices = indices_of(at);
  const auto taken = [&](V array) {
    return with_indices(entry<"gather">(), {array}, indices, {{"axis", at.axis()}});
  };
  const auto written = [&](V array, const Argument& given, Merge merge) {
    return scattered(array, given, indices, at.axis(), merge);
  };
  const bool of_values = at.position == 1;
  const Merge merge = merge_of(at.step.attributes);
  if (merge == Merge::add) return of_values ? taken(g) : g;
  if (merge == Merge::replace) {
    if (!of_values) return written(g, 0, merge);
    // Of the values that went to one position, only the last has any effect.
    const Value shares = taken(g);
    const Value numbers = reshape(iota(shares.count(), x.device), shares.shape);
    return where(equal(taken(written(zeros(x.shape, numbers), numbers, merge)), numbers), shares,
                 0);
  }
  if (merge == Merge::multiply) {
    if (!of_values) return written(g, values, merge);
    fail(NDB_NOT_IMPLEMENTED, "`scatter` has no gradient rule for values that it multiplies");
  }
  const Value kept = equal(x, at.y);
  const Value chosen = equal(values, taken(at.y));
  const Value share = g / op<"maximum">({written(cast(kept, g.dtype), chosen, Merge::add), 1});
  return of_values ? where(chosen, taken(share), 0) : where(kept, share, 0);
}

Value of_gather(const Site& at) {
  return ungathered(at.g, at.x().shape, indices_of(at), at.axis());
}
Value of_take_along(const Site& at) { return untaken(at.g, at.operand(1), at); }
Value of_top_k(const Site& at) { return untaken(at.g, at.step.results[1]->value, at); }

}  // namespace

Value ungathered(V g, const Dims& shape, const Values& indices, int64_t axis) {
  return scattered(zeros(shape, g), g, indices, axis, Merge::add);
}

void add_indexing_rules(RuleTable& t) {
  using enum Kind;
  t.define("reshape", routing, {[](V g, V, V x) { return reshape(g, x.shape); }});
  t.define("permute", routing, {unpermuted});
  t.define("broadcast", routing, {[](V g) { return g; }});
  t.define("slice", selecting, {of_sliced});
  t.define("update", selecting, {of_updated, of_update});
  t.define("concat", routing, {of_part}).for_all_operands();
  t.define("gather", selecting, {of_gather});
  t.define("take_along", selecting, {of_take_along});
  t.define("scatter", selecting, {of_scatter, of_scatter});
  t.define("sort", routing, {[](const Site& at) { return unsorted(at.g, at); }});
  t.define("top_k", selecting, {of_top_k});
  t.define_instead("sort", "order_statistics", routing, {shared_by_ties});
}

}  // namespace ndb::gradient
