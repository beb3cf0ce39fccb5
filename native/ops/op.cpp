#include "ops/op.h"

#include "core/words.h"
#include "ops/rules.h"

namespace ndb {
namespace {

std::vector<Op> gather_ops() {
  std::vector<Op> ops;
  for (const auto family : {elementwise_ops, view_ops, assembly_ops, reduction_ops, network_ops,
                            indexing_ops, sorting_ops, box_ops, complex_ops, matrix_ops,
                            fourier_ops, signal_ops, composite_ops, random_ops, loop_ops}) {
    for (Op op : family()) {
      op.number = static_cast<int>(ops.size());
      ops.push_back(op);
    }
  }
  return ops;
}

int kind_of(DType dtype) {
  if (is_inexact(dtype)) return 2;
  return is_integer(dtype) ? 1 : 0;
}

void check_destination(const Op& op, Type& result, const Type& out) {
  require(!op.is_view(), "a view cannot be written to another array");
  require(op.elementwise ? broadcasts_to(result.shape, out.shape) : result.shape == out.shape,
          "cannot write values of shape ", result.shape, " to an array of shape ", out.shape);
  if (promote(result.dtype, out.dtype) != out.dtype) {
    fail(NDB_INVALID_TYPE, "the ", result.dtype, " result does not fit the ", out.dtype,
         " array that it is written to; convert one of them with astype");
  }
  result.shape = out.shape;
}

}  // namespace

std::span<const Op> op_table() {
  // Never destroyed: other threads may still run ops while the process exits.
  static const auto* const table = new std::vector<Op>(gather_ops());
  return *table;
}

const Op& op_named(std::string_view name) {
  for (const Op& op : op_table()) {
    if (name == op.name) return op;
  }
  fail(NDB_INVALID_VALUE, "there is no op named ", quoted(name));
}

const Op& cast_op() {
  static const Op& cast = op_named("cast");
  return cast;
}

DType common_dtype(std::span<const Operand> operands) {
  std::optional<DType> typed;
  DType plain = DType::boolean;
  for (const Operand& operand : operands) {
    if (operand.plain != nullptr) {
      plain = std::max(plain, operand.dtype);
    } else {
      typed = typed ? promote(*typed, operand.dtype) : operand.dtype;
    }
  }
  if (!typed || kind_of(*typed) < kind_of(plain)) return plain;
  return is_complex(plain) ? complex_dtype(*typed) : *typed;
}

Type infer(const Op& op, const Attributes& attributes, std::span<Operand> operands,
           const Type* out) {
  try {
    const auto count = std::ssize(operands);
    if (count < op.fewest_operands || count > op.most_operands) {
      fail(NDB_INVALID_VALUE, "needs ", count < op.fewest_operands ? "at least " : "at most ",
           count < op.fewest_operands ? op.fewest_operands : op.most_operands, " operands, got ",
           count);
    }
    attributes.check_names(op.attributes);
    // A cast to `out` is also how one asks whether values can be written there.
    const bool is_real = !op.takes_complex && (out == nullptr || &op != &cast_op());
    for (const Operand& operand : operands) {
      if (is_complex(operand.dtype) && is_real) refuse_complex(operand.dtype);
    }
    Type result = op.rule(op, attributes, operands);
    if (is_complex(result.dtype) && is_real) fail(NDB_INVALID_TYPE, "cannot give ", result.dtype);
    check_shape(result.shape);
    if (out != nullptr) check_destination(op, result, *out);
    return result;
  } catch (const Error& error) {
    throw error.named(op.name);
  }
}

std::vector<Type> infer_all(const Op& op, const Attributes& attributes,
                            std::span<Operand> operands) {
  std::vector<Type> types{infer(op, attributes, operands)};
  if (!op.has_several_results()) return types;
  for (const Type& type : op.more_results({attributes, operands, types[0].shape})) {
    check_shape(type.shape);
    types.push_back(type);
  }
  return types;
}

void require_one_result(const Op& op) {
  require(!op.has_several_results(), op.name, ": has several results, but only one was asked for");
}

ndb_samples follow_samples(const Op& op, const Attributes& attributes, std::span<Operand> operands,
                           std::span<const ndb_samples> given, int64_t count) {
  const Dims result = infer(op, attributes, operands).shape;
  ndb_samples found{kMixed, 1, false};
  for (int operand = 0; operand < std::ssize(operands); ++operand) {
    const ndb_samples& held = given[operand];
    Samples at{{attributes, operands, result}, count, operand, held.axis, held.step};
    const Dims& shape = at.shape(operand);
    if (at.axis < 0 || shape.contains(0)) continue;
    require(at.axis < shape.size() && count > 0 && at.step > 0 && at.step <= shape[at.axis] / count,
            "axis ", at.axis, " of shape ", shape, " cannot hold ", count, " samples, ", at.step,
            " apart");
    const int axis = op.sample_axis(at);
    const bool agrees = found.axis == kMixed || (found.axis == axis && found.step == at.step);
    if (axis == kMixed || !agrees) return {kMixed, 1, false};
    found = {axis, at.step, at.folded};
  }
  return found;
}

Dims result_strides(const Op& op, const Dims& shape, std::span<const View> inputs) {
  if (op.layout == Layout::channels_last) {
    return dense_strides(shape, channels_last_order(shape.size()));
  }
  if (op.layout == Layout::like_operands && shape.size() > 1) {
    // Following the first full-sized operand keeps a network channels-last without any copy.
    const auto model = std::ranges::find_if(inputs, [&](const View& input) {
      bool full = input.shape == shape;
      for (int axis = 0; full && axis < shape.size(); ++axis) {
        full = shape[axis] == 1 || input.strides[axis] != 0;
      }
      return full;
    });
    if (model != inputs.end() && !model->is_row_major()) {
      return dense_strides(shape, memory_order(model->strides));
    }
  }
  return row_major_strides(shape);
}

}  // namespace ndb
