// How each op is rewritten for complex operands. One that is not listed here refuses them.
#include <typeinfo>

#include "core/small_vector.h"
#include "ops/complex.h"
#include "ops/complex_formulas.h"
#include "ops/indexing.h"
#include "ops/rules.h"

namespace ndb::build {
namespace {

using V = const Value&;
using Operands = SmallVector<Operand, kMaxArity>;

Value re(const Argument& z) { return op<"real_part">({z}); }
Value im(const Argument& z) { return op<"imag_part">({z}); }
Value joined(V real, V imaginary) { return op<"from_parts">({real, imaginary}); }

struct Lowering {
  const Op& op;
  std::span<const Argument> operands;
  const Attributes& attributes;
  const Value* out;  // null if anything is traced
  const ComplexFormula* formula;

  DType common_dtype(size_t first = 0) const {
    Operands seen;
    for (const Argument& x : operands.subspan(first)) seen.push_back(x.operand());
    return ndb::common_dtype(seen);
  }

  // The op's own rule checks the shapes and the attributes, with real operands in their place.
  Dims checked_shape() const {
    Operands seen;
    for (const Argument& x : operands) {
      if (is_complex(x.dtype) && std::ssize(seen) >= op.first_index)
        fail(NDB_INDEX_OUT_OF_RANGE, "indices must be integers, not ", x.dtype);
      seen.push_back({real_dtype(x.dtype), x.shape()});
    }
    return infer_all(op, attributes, seen)[0].shape;
  }

  int axis() const { return normalize_axis(attributes.number("axis"), operands[0].shape().size()); }
  Dims axes() const { return normalize_axes(attributes.list("axes"), operands[0].shape().size()); }

  // The op, with another first operand.
  Value on(V first) const {
    SmallVector<Argument, kMaxArity> all;
    all.push_back(first);
    for (const Argument& x : operands.subspan(1)) all.push_back(x);
    return run(op, all, attributes);
  }

  [[noreturn]] void refuse() const { refuse_complex(common_dtype()); }
};

// ---- Elementwise ops ----

Value by_formula(const Lowering& call) {
  return run_formula(*call.formula, call.op, call.operands, call.common_dtype(), call.out);
}

// For an op that reads its operands as truths, from the first up to `end`.
Value on_truths(const Lowering& call, size_t end) {
  std::array<Value, kMaxArity> truths;
  SmallVector<Argument, kMaxArity> operands;
  for (size_t at = 0; at < call.operands.size(); ++at) {
    const Argument& x = call.operands[at];
    const bool converts = at < end && is_complex(x.dtype);
    operands.push_back(converts ? Argument(truths[at] = cast(x, DType::boolean)) : x);
  }
  return run(call.op, operands, call.attributes, call.out);
}

Value logic(const Lowering& call) { return on_truths(call, call.operands.size()); }

Value selection(const Lowering& call) {
  if (is_complex(call.operands[0].dtype)) return on_truths(call, 1);
  return run_formula(*call.formula, call.op, call.operands, call.common_dtype(1), call.out);
}

Value conversion(const Lowering& call) {
  static const ComplexFormula& nonzero = *formula_named("nonzero");
  const DType dtype = call.attributes.dtype();
  if (is_complex(dtype)) return run_formula(*call.formula, call.op, call.operands, dtype, call.out);
  const DType own = call.operands[0].dtype;
  if (dtype == DType::boolean) return run_formula(nonzero, call.op, call.operands, own, call.out);
  fail(NDB_INVALID_TYPE, own, " values cannot become ", dtype,
       ", which would lose their imaginary parts; take their real, imag or abs first");
}

// As in NumPy, a small Python integer multiplies, which is exact where that is.
Value power(const Lowering& call) {
  constexpr int64_t kLargestMultiplied = 99;
  const Argument& exponent = call.operands[1];
  const bool is_whole = exponent.is_number() && exponent.plain && exponent.number.is_integer();
  if (!is_whole || exponent.number.as<double>() == 0 ||
      std::abs(exponent.number.as<double>()) > kLargestMultiplied)
    return by_formula(call);
  const auto signed_count = exponent.number.as<int64_t>();
  const auto count = static_cast<uint64_t>(std::abs(signed_count));
  const Value base = as_array(call.operands[0]);
  Value product = base;
  for (uint64_t bit = std::bit_floor(count) / 2; bit > 0; bit /= 2) {
    product = op<"square">({product});
    if ((count & bit) != 0) product = product * base;
  }
  return signed_count < 0 ? op<"reciprocal">({product}) : count == 1 ? copy(base) : product;
}

// ---- Ops that move or add up elements, and so take both parts along a new last axis ----

Value pairs(const Argument& x, DType dtype) {
  const bool is_ready = x.dtype == dtype && !x.is_number();
  return is_ready ? op<"to_pairs">({x}) : op<"to_pairs">({cast(x, dtype)});
}

// The operands before `end` hold elements.
Value on_pairs(const Lowering& call, size_t end, DType dtype, const Attributes& attributes) {
  if (!is_complex(dtype)) cast(call.operands[1], dtype);  // which refuses it
  Values held;
  for (const Argument& x : call.operands.first(end)) held.push_back(pairs(x, dtype));
  std::vector<Argument> operands(held.begin(), held.end());
  operands.insert(operands.end(), call.operands.begin() + std::ssize(held), call.operands.end());
  if (call.out == nullptr || call.out->dtype != dtype)
    return op<"from_pairs">({run(call.op, operands, attributes)});
  const Value room = pairs(*call.out, dtype);
  run(call.op, operands, attributes, &room);
  return *call.out;
}

Value along_axis(const Lowering& call) {
  call.checked_shape();
  return on_pairs(call, 1, call.operands[0].dtype, {{"axis", call.axis()}});
}

Value concatenation(const Lowering& call) {
  call.checked_shape();
  return on_pairs(call, call.operands.size(), call.common_dtype(), {{"axis", call.axis()}});
}

Value update(const Lowering& call) {
  call.checked_shape();
  const auto with = [&](AttributeName name, int64_t last) {
    return Attribute(name, call.attributes.list(name) + Dims{last});
  };
  return on_pairs(call, 2, call.operands[0].dtype,
                  {with("start", 0), with("step", 1), with("count", 2)});
}

Value scatter(const Lowering& call) {
  call.checked_shape();
  const Merge merge = merge_of(call.attributes);
  if (merge != Merge::replace && merge != Merge::add) call.refuse();
  return on_pairs(call, 2, call.operands[0].dtype,
                  {{"axis", call.axis()}, {"merge", static_cast<int>(merge)}});
}

Value part_by_part(const Lowering& call) {
  call.checked_shape();
  const Value real = call.on(re(call.operands[0]));
  return joined(real, call.on(im(call.operands[0])));
}

// Both ways give the same bits. A program fuses each part with what made it.
Value total(const Lowering& call) {
  if (call.operands[0].traced()) return part_by_part(call);
  call.checked_shape();
  return on_pairs(call, 1, call.operands[0].dtype,
                  {{"axes", call.axes()}, {"keepdims", call.attributes.flag("keepdims")}});
}

Value variance(const Lowering& call) {
  if (is_complex(call.operands[1].dtype)) call.refuse();
  const Value real = call.on(re(call.operands[0]));
  return real + call.on(im(call.operands[0]));
}

Value norm(const Lowering& call) {
  const Value real = call.on(re(call.operands[0]));
  return op<"hypot">({real, call.on(im(call.operands[0]))});
}

// ---- Products ----

// `count` positions along an axis, `step` apart.
Attributes spaced(const Dims& shape, int axis, int64_t start, int64_t step, int64_t count) {
  Attributes slice;
  slice.set("start", Dims::filled(shape.size(), 0).with(axis, start));
  slice.set("step", Dims::filled(shape.size(), 1).with(axis, step));
  slice.set("count", shape.with(axis, count));
  return slice;
}

Value every(V x, int axis, int64_t start, int64_t step, int64_t count) {
  return op<"slice">({x}, spaced(x.shape, axis, start, step, count));
}

// The products of neighbours. An odd one out is left behind.
Value paired_products(V x, int axis) {
  const int64_t half = x.shape[axis] / 2;
  const Value first = every(x, axis, 0, 2, half);
  return first * every(x, axis, 1, 2, half);
}

// A binary tree along each axis in turn, the last first.
Value product(const Lowering& call) {
  const Dims shape = call.checked_shape();
  Value x = as_array(call.operands[0]);
  if (x.count() == 0) return copy(op<"broadcast">({cast(1, x.dtype)}, {{"shape", shape}}));
  if (x.count() == shape.product()) return copy(reshape(x, shape));
  const Dims axes = call.axes();
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    std::optional<Value> rest;
    for (; axes.contains(axis) && x.shape[axis] > 1; x = paired_products(x, axis)) {
      if (x.shape[axis] % 2 == 0) continue;
      const Value last = every(x, axis, x.shape[axis] - 1, 1, 1);
      rest = rest ? last * *rest : last;
    }
    if (rest) x = x * *rest;
  }
  return reshape(x, shape);
}

// Those of the neighbours' products are every other one, and each gives the next.
Value running_products(V x, int axis) {
  const int64_t length = x.shape[axis];
  if (length < 2) return copy(x);
  const Value odd = running_products(paired_products(x, axis), axis);
  const int64_t rest = (length - 1) / 2;
  const Value even = every(odd, axis, 0, 1, rest) * every(x, axis, 2, 2, rest);
  const Value half = op<"update">({x, odd}, spaced(x.shape, axis, 1, 2, length / 2));
  return op<"update">({half, even}, spaced(x.shape, axis, 2, 2, rest));
}

Value cumulative_product(const Lowering& call) {
  call.checked_shape();
  return running_products(as_array(call.operands[0]), call.axis());
}

// z + i * w.
Value plus_turned(V z, V w) {
  static const ComplexFormula& formula = *formula_named("plus_turned");
  return run_formula(formula, entry<"add">(), std::array<Argument, 2>{z, w}, z.dtype, nullptr);
}

// The two parts of each element side by side, so that the last axis is twice as long.
Value widened(V z) {
  return reshape(op<"to_pairs">({z}), z.shape.with(z.rank() - 1, 2 * z.shape.back()));
}

// Real products that read the larger operand as it lies. Which they are follows from ranks and
// dtypes, so a row's bits do not depend on how many there are.
Value matrix_product(const Lowering& call) {
  const Dims shape = call.checked_shape();
  if (shape.empty()) {
    if (auto total = dot_on_host(call.operands[0], call.operands[1], false))
      return std::move(*total);
  }
  const DType dtype = call.common_dtype();
  const auto typed = [&](const Argument& x) {
    return as(as_array(x), is_complex(x.dtype) ? dtype : real_dtype(dtype));
  };
  const Value a = typed(call.operands[0]);
  const Value b = typed(call.operands[1]);
  const auto times = [&](V left, V right) {
    return run(call.op, std::array<Argument, 2>{left, right}, call.attributes);
  };
  const auto dense = [](V part) { return op<"copy">({part}); };
  if (shape.empty()) return op<"sum">({a * b}, {{"axes", 0}});
  if (b.rank() == 1 && is_complex(a.dtype)) {
    const Value rows = widened(a);
    const Value vector = as(b, dtype);
    const Value real = times(rows, widened(complex_conjugate(vector)));
    return joined(real, times(rows, widened(joined(im(vector), re(vector)))));
  }
  if (b.rank() == 1) {
    const Value real = times(a, dense(re(b)));
    return joined(real, times(a, dense(im(b))));
  }
  if (!is_complex(b.dtype)) {
    const Value real = times(dense(re(a)), b);
    return joined(real, times(dense(im(a)), b));
  }
  const Value columns = widened(b);
  const auto times_b = [&](V left) {
    return op<"from_pairs">({reshape(times(left, columns), shape + Dims{2})});
  };
  if (!is_complex(a.dtype)) return times_b(a);
  const Value direct = times_b(dense(re(a)));
  return plus_turned(direct, times_b(dense(im(a))));
}

// ---- Sorting ----

Value taken(V x, V positions, int axis) {
  return op<"take_along">({x, positions}, {{"axis", axis}});
}

// As in NumPy: by the real parts and then the imaginary ones, with whatever has a NaN last.
Value order(const Lowering& call) {
  const Dims shape = call.checked_shape();
  const int axis = call.axis();
  const auto sorting = [&](V keys, int64_t count) {
    return op<"argsort">(
        {keys},
        {{"axis", axis}, {"descending", call.attributes.flag("descending")}, {"count", count}});
  };
  const Value real = re(call.operands[0]);
  const Value imaginary = im(call.operands[0]);
  const Value nans = cast(isnan(real), DType::int8) * 2;
  Value positions = sorting(imaginary, real.shape[axis]);
  positions = taken(positions, sorting(taken(real, positions, axis), real.shape[axis]), axis);
  return taken(positions, sorting(taken(nans + isnan(imaginary), positions, axis), shape[axis]),
               axis);
}

Value sorted(const Lowering& call) {
  const Value positions = order(call);
  return taken(as_array(call.operands[0]), positions, call.axis());
}

// ---- The table ----

struct Entry {
  Value (*rewrite)(const Lowering&);
  const ComplexFormula* formula;
};

std::vector<Entry> gather_entries() {
  std::vector<Entry> entries;
  for (const Op& op : op_table()) {
    const ComplexFormula* formula = formula_named(op.name);
    const bool is_logic = op.elementwise && op.typing == Typing::logical;
    entries.push_back({formula != nullptr ? by_formula : is_logic ? logic : nullptr, formula});
  }
  const std::pair<std::string_view, Value (*)(const Lowering&)> kOwn[] = {
      {"cast", conversion},
      {"where", selection},
      {"pow", power},
      {"find", logic},
      {"concat", concatenation},
      {"update", update},
      {"gather", along_axis},
      {"scatter", scatter},
      {"take_along", part_by_part},
      {"cumulative_sum", along_axis},
      {"sum", total},
      {"mean", total},
      {"variance", variance},
      {"norm", norm},
      {"prod", product},
      {"cumulative_prod", cumulative_product},
      {"matmul", matrix_product},
      {"argsort", order},
      {"sort", sorted},
  };
  for (const auto& [name, rewrite] : kOwn) entries[op_named(name).number].rewrite = rewrite;
  return entries;
}

Value rewritten(const Op& op, std::span<const Argument> operands, const Attributes& attributes,
                const Value* out) {
  // Never destroyed, like the op table.
  static const auto* const entries = new std::vector<Entry>(gather_entries());
  if (!needs_lowering(op, operands, attributes)) return run(op, operands, attributes);
  const auto count = std::ssize(operands);
  require(count >= op.fewest_operands && count <= op.most_operands, "cannot take ", count,
          " operands");
  attributes.check_names(op.attributes);
  const auto [rewrite, formula] = (*entries)[op.number];
  const Lowering call{op, operands, attributes, out, formula};
  if (rewrite == nullptr) call.refuse();
  return rewrite(call);
}

// `result`, which is now in `out` unless either is traced.
Value stored(Value result, const Value* out) {
  if (out == nullptr || out->traced() || result.traced() || result.buffer == out->buffer)
    return result;
  check_writable(result.type(), *out);
  copy_elements(on_device(result, out->device), *out);
  out->buffer->count_write();
  return *out;
}

const Value* room_for(std::span<const Argument> operands, const Value* out) {
  return out == nullptr || out->traced() || recorder_of(operands) != nullptr ? nullptr : out;
}

}  // namespace

Value lowered(const Op& op, std::span<const Argument> operands, const Attributes& attributes,
              const Value* out) {
  const Narrowing settled(false);
  try {
    return stored(rewritten(op, operands, attributes, room_for(operands, out)), out);
  } catch (const Error& error) {
    if (typeid(error) != typeid(Error)) throw;
    throw error.named(op.name);
  }
}

Values lowered_all(const Op& op, std::span<const Argument> operands, const Attributes& attributes) {
  if (&op != &entry<"top_k">()) return {lowered(op, operands, attributes)};
  Value positions = lowered(entry<"argsort">(), operands, attributes);
  const int axis = normalize_axis(attributes.number("axis"), positions.rank());
  return {taken(as_array(operands[0]), positions, axis), positions};
}

Value complex_conjugate(const Value& x, const Value* out) {
  static const ComplexFormula& conj = *formula_named("conj");
  const std::array operands{Argument(x)};
  return stored(run_formula(conj, cast_op(), operands, x.dtype, room_for(operands, out)), out);
}

}  // namespace ndb::build
