// Each rule keeps the order in which a row's terms are summed, and so the row's bits.
#include "transforms/batching_rules.h"

#include "transforms/loops.h"

namespace ndb::batching {
namespace {

using Rule = Values(const BatchedNode&);

// For an op that has no batched form: a scan over the rows.
Values row_by_row(const BatchedNode& call) {
  Values stacked;
  for (const Rows& operand : call.operands) {
    if (operand.is_stacked) stacked.push_back(operand.value);
  }
  const auto step = [&](const Values& row) {
    Values operands;
    auto next = row.begin();
    for (const Rows& operand : call.operands)
      operands.push_back(operand.is_stacked ? *next++ : operand.value);
    return call.run(operands);
  };
  return scan(step, {}, stacked, call.batch.count, false);
}

bool any_stacked(const BatchedNode& call, size_t first) {
  return std::ranges::any_of(std::span(call.operands).subspan(first), &Rows::is_stacked);
}

// With an axis for the batch, of length 1 if the rows share it.
Value with_batch_axis(const Rows& rows, int rank) {
  return with_rank(aligned(rows, rank), rank + 1);
}

Value moved(const Value& x, int from, int to) { return from == to ? x : moveaxis(x, {from}, {to}); }

int row_axis(const BatchedNode& call) {
  return normalize_axis(call.attributes().number("axis"), call.operands[0].rank());
}

Dims shifted_axes(const BatchedNode& call) {
  Dims axes = normalize_axes(call.attributes().list("axes"), call.operands[0].rank());
  for (int64_t& axis : axes) ++axis;
  return axes;
}

// ---- Elementwise ops, views and reductions ----

Values elementwise(const BatchedNode& call) {
  Values operands;
  for (const Rows& operand : call.operands)
    operands.push_back(aligned(operand, call.result.size()));
  return call.run(operands);
}

Values reshaped(const BatchedNode& call) {
  return call.run({call.operands[0].value}, {{"shape", Dims{call.batch.count} + call.result}});
}

Values broadcast(const BatchedNode& call) {
  return call.run({aligned(call.operands[0], call.result.size())},
                  {{"shape", Dims{call.batch.count} + call.result}});
}

Values permute(const BatchedNode& call) {
  return call.run({call.operands[0].value}, {{"axes", Dims{0} + shifted_axes(call)}});
}

// `slice` and `update`.
Values sliced(const BatchedNode& call) {
  Values operands{call.batch.stacked(call.operands[0])};
  if (call.operands.size() == 2) operands.push_back(aligned(call.operands[1], call.result.size()));
  const Attributes& old = call.attributes();
  return call.run(operands, {{"start", Dims{0} + old.list("start")},
                             {"step", Dims{1} + old.list("step")},
                             {"count", Dims{call.batch.count} + old.list("count")}});
}

Values along_axis(const BatchedNode& call) {
  return call.run(call.batch.stacked(call.operands), {{"axis", row_axis(call) + 1}});
}

Values reduction(const BatchedNode& call) {
  if (any_stacked(call, 1)) return row_by_row(call);
  return call.run(values_of(call.operands), {{"axes", shifted_axes(call)}});
}

// The op already takes any leading axes, but only in its first operand.
Values leading_axes(const BatchedNode& call) {
  return any_stacked(call, 1) ? row_by_row(call) : call.run(values_of(call.operands));
}

// ---- Indexing ----

Values take_along(const BatchedNode& call) {
  const int rank = call.result.size();
  return call.run(
      {with_batch_axis(call.operands[0], rank), with_batch_axis(call.operands[1], rank)},
      {{"axis", row_axis(call) + 1}});
}

// The indices of a gather or a scatter, some of which are stacked.
struct Indices {
  explicit Indices(const BatchedNode& call) : given(std::span(call.operands).subspan(first(call))) {
    for (const Rows& index : given) rank = std::max(rank, index.rank());
  }
  static int first(const BatchedNode& call) { return call.node.op->first_index; }

  // An index for the batch's own axis, which keeps each row to its own part of the array.
  Value rows(const Batch& batch) const {
    return with_trailing_axes(iota(batch.count, Device::cpu), rank);
  }
  void append_to(Values& operands) const {
    for (const Rows& index : given) operands.push_back(aligned(index, rank));
  }

  std::span<const Rows> given;
  int rank = 0;
};

Values gather(const BatchedNode& call) {
  const int axis = row_axis(call);
  if (!any_stacked(call, 1)) return call.run(values_of(call.operands), {{"axis", axis + 1}});
  const Rows& source = call.operands[0];
  const Indices indices(call);
  Values operands{source.value};
  if (source.is_stacked) operands = {moved(source.value, 0, axis), indices.rows(call.batch)};
  indices.append_to(operands);
  return {moved(call.run(operands, {{"axis", axis}})[0], axis, 0)};
}

Values scatter(const BatchedNode& call) {
  const int axis = row_axis(call);
  const Indices indices(call);
  const Value target = call.batch.stacked(call.operands[0]);
  const int selected_rank =
      call.result.size() - static_cast<int>(indices.given.size()) + indices.rank;
  const Value values = with_batch_axis(call.operands[1], selected_rank);
  if (!any_stacked(call, 2)) {
    Values operands{target, values};
    indices.append_to(operands);
    return call.run(operands, {{"axis", axis + 1}});
  }
  Values operands{moved(target, 0, axis), moved(values, 0, axis), indices.rows(call.batch)};
  indices.append_to(operands);
  return {moved(call.run(operands, {{"axis", axis}})[0], axis, 0)};
}

Values search_sorted(const BatchedNode& call) {
  return call.operands[0].is_stacked ? row_by_row(call) : call.run(values_of(call.operands));
}

Values suppress(const BatchedNode& call) {
  if (call.operands[2].is_stacked) return row_by_row(call);
  const int rank = call.result.size();
  Values operands{aligned(call.operands[0], rank + 1), call.batch.stacked(call.operands[1]),
                  call.operands[2].value};
  if (call.operands.size() == 4) operands.push_back(aligned(call.operands[3], rank));
  return call.run(operands);
}

// ---- Products and windows ----

// A vector as a matrix of one row.
Rows as_row(const Rows& vector) {
  Dims shape = vector.value.shape;
  shape.insert(shape.size() - 1, 1);
  return {reshape(vector.value, shape), vector.is_stacked};
}

// The right operand is a matrix or a stack. The result may have an extra axis of length 1.
Value by_matrices(const BatchedNode& call, const Rows& left, const Rows& right,
                  std::initializer_list<Attribute> changed = {}) {
  if (!right.is_stacked && right.rank() == 2)
    return call.run({left.value, right.value}, changed)[0];
  const int rank = std::max(left.rank(), right.rank());
  return call.run({aligned(left.rank() == 1 ? as_row(left) : left, rank), aligned(right, rank)},
                  changed)[0];
}

Value product(const BatchedNode& call, const Rows& left, const Rows& right) {
  if (right.rank() > 1) return by_matrices(call, left, right);
  const DType dtype = left.value.dtype;
  if (left.rank() == 1) return sum(left.value * right.value, Dims{-1}, dtype);
  if (!right.is_stacked) return call.run({left.value, right.value})[0];
  // The vectors become the rows of a matrix, but keep a vector's order of summation.
  const Dims shape = left.shape();
  const Dims flat{shape.first(shape.size() - 1).product(), shape.back()};
  const Value matrix = reshape(left.value, left.value.shape.first(left.is_stacked ? 1 : 0) + flat);
  return by_matrices(call, right, {moveaxis(matrix, {-1}, {-2}), left.is_stacked},
                     {{"interleaved", 1}});
}

Value with_result_shape(const BatchedNode& call, const Value& x) {
  const Dims shape = Dims{call.batch.count} + call.result;
  return x.shape == shape ? x : reshape(x, shape);
}

Values matrix_product(const BatchedNode& call) {
  return {with_result_shape(call, product(call, call.operands[0], call.operands[1]))};
}

Values gemm(const BatchedNode& call) {
  const RowsList& given = call.operands;
  if (any_stacked(call, 3) || given[0].rank() < 2 || given[1].rank() < 2) return row_by_row(call);
  const int rank = call.result.size();
  // The product must have the result's shape, whatever the addend's is.
  const Rows left = given[1].is_stacked ? given[0] : Rows{call.batch.stacked(given[0]), true};
  return call.run({aligned(left, rank), aligned(given[1], rank), aligned(given[2], rank),
                   given[3].value, given[4].value});
}

// The rows' images become so many more samples.
Values windows(const BatchedNode& call) {
  if (any_stacked(call, 1)) return row_by_row(call);
  Values operands = values_of(call.operands);
  const Dims image = call.operands[0].shape();
  operands[0] = reshape(operands[0], image.with(0, call.batch.count * image[0]));
  return {with_result_shape(call, call.run(operands)[0])};
}

// Every operand has the samples on its first axis.
Values pool_gradient(const BatchedNode& call) {
  Values operands = call.batch.stacked(call.operands);
  for (Value& each : operands)
    each = reshape(each, each.shape.from(1).with(0, call.batch.count * each.shape[1]));
  return {with_result_shape(call, call.run(operands)[0])};
}

// The op takes any leading axes, the same for all its operands.
Values stacks(const BatchedNode& call) { return call.run(call.batch.stacked(call.operands)); }

// By an op's number. An op that is not listed, such as a random draw, goes row by row.
std::vector<Rule*> gather_rules() {
  std::vector<Rule*> rules;
  for (const Op& op : op_table()) rules.push_back(op.elementwise ? elementwise : row_by_row);
  const auto use = [&](Rule& rule, std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) rules[op_named(name).number] = rule;
  };
  use(elementwise, {"real_part", "imag_part", "from_parts"});
  use(reshaped, {"reshape"});
  use(broadcast, {"broadcast"});
  use(permute, {"permute"});
  use(sliced, {"slice", "update"});
  use(along_axis, {"concat", "softmax", "log_softmax", "cumulative_sum", "cumulative_prod", "sort",
                   "argsort", "top_k", "argmax", "argmin", "fft", "rfft", "irfft", "cumulative_max",
                   "cumulative_min", "argpartition", "sliding_windows"});
  use(reduction, {"sum", "prod", "max", "min", "mean", "variance", "norm"});
  use(leading_axes, {"layer_norm"});
  use(stacks, {"to_pairs", "from_pairs", "cholesky", "inv", "det", "slogdet", "lu", "solve",
               "solve_triangular", "qr", "qr_r", "eigh", "eigvalsh", "svd", "svdvals", "eig",
               "eigvals", "expm", "correlate"});
  use(take_along, {"take_along"});
  use(gather, {"gather", "check"});
  use(scatter, {"scatter"});
  use(search_sorted, {"searchsorted"});
  use(suppress, {"suppress"});
  use(matrix_product, {"matmul"});
  use(gemm, {"gemm"});
  use(windows, {"conv", "max_pool", "avg_pool"});
  use(pool_gradient, {"max_pool_gradient", "avg_pool_gradient"});
  return rules;
}

}  // namespace

Value Batch::stacked(const Rows& rows) const {
  return rows.is_stacked ? rows.value : broadcast_to(rows.value, Dims{count} + rows.value.shape);
}

Values Batch::stacked(const RowsList& list) const {
  Values values;
  for (const Rows& rows : list) values.push_back(stacked(rows));
  return values;
}

Value Batch::zeros(const Type& row) const {
  return broadcast_to(cast(0, row.dtype), Dims{count} + row.shape);
}

Values BatchedNode::run(const Values& values, std::initializer_list<Attribute> changed) const {
  Attributes all;
  for (const auto& [name, entry] : changed) all.set(name.text(), entry);
  for (const auto& [name, entry] : attributes().entries()) {
    if (!all.has(name)) all.set(name.text(), entry);
  }
  return applied(Graph::Node{node.op, std::move(all), {}, 0, {}, node.rule},
                 std::vector<Argument>(values.begin(), values.end()));
}

RowsList all_stacked(const Values& values) {
  RowsList list;
  for (const Value& value : values) list.push_back({value, true});
  return list;
}

Values values_of(const RowsList& list) {
  Values values;
  for (const Rows& rows : list) values.push_back(rows.value);
  return values;
}

Value aligned(const Rows& rows, int rank) {
  if (!rows.is_stacked || rows.rank() >= rank) return rows.value;
  return reshape(rows.value,
                 Dims{rows.value.shape[0]} + Dims::filled(rank - rows.rank(), 1) + rows.shape());
}

Values by_rule(const BatchedNode& call) {
  // Never destroyed, like the op table.
  static const auto* const rules = new std::vector<Rule*>(gather_rules());
  return (*rules)[call.node.op->number](call);
}

}  // namespace ndb::batching
