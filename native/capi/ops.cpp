#include <deque>

#include "capi/guard.h"
#include "ops/eager.h"

using namespace ndb;

namespace {

const Op& op_numbered(ndb_op number) {
  const std::span<const Op> table = op_table();
  require(number >= 0 && number < std::ssize(table), "no op has the number ", number);
  return table[number];
}

Attributes attributes_of(const char* text) {
  return text == nullptr ? Attributes() : Attributes(text);
}

Scalar scalar_of(const ndb_operand& operand) {
  switch (operand.kind) {
    case NDB_OPERAND_BOOL:
      return Scalar(operand.integer != 0);
    case NDB_OPERAND_SIGNED:
      return Scalar(operand.integer);
    case NDB_OPERAND_UNSIGNED:
      return Scalar(static_cast<uint64_t>(operand.integer));
    case NDB_OPERAND_HUGE:
      return Scalar(HugeInteger{operand.real});
    case NDB_OPERAND_REAL:
      return Scalar(operand.real);
    default:
      fail(NDB_INVALID_VALUE, "an operand of kind ", operand.kind, " has no value");
  }
}

Argument argument_of(const ndb_operand& operand) {
  if (operand.kind == NDB_OPERAND_ARRAY) return required(operand.array).array;
  if (operand.dtype == NDB_NO_DTYPE) return Argument(scalar_of(operand));
  return Argument(scalar_of(operand), dtype_numbered(operand.dtype));
}

Type type_of(ndb_dtype dtype, const int64_t* shape, int64_t rank) {
  // Checked first, because an ndb_type holds no more lengths than this.
  require(rank <= kMaxRank, "an array has at most ", kMaxRank, " axes");
  Type type{dtype_numbered(dtype), Dims(span_of(shape, rank))};
  check_shape(type.shape);
  return type;
}

void note_reads(std::span<const Argument> arguments) {
  for (const Argument& argument : arguments) {
    if (argument.array != nullptr) Reads::note(*argument.array);
  }
}

ndb_array* result_of(ndb_op op, std::span<const Argument> arguments, const Attributes& attributes) {
  const Op& entry = op_numbered(op);
  if (!entry.is_view()) note_reads(arguments);
  Array result = run_op(entry, attributes, arguments);
  // A view reads nothing, unless its strides called for a copy.
  if (entry.is_view() && arguments[0].array != nullptr &&
      arguments[0].array->buffer != result.buffer) {
    note_reads(arguments);
  }
  return new ndb_array(std::move(result));
}

ndb_array* run(ndb_op op, std::initializer_list<Argument> arguments,
               const Attributes& attributes = {}) {
  return result_of(op, arguments, attributes);
}

ndb_array* run_with_number(ndb_op op, const ndb_array* array, Scalar number, bool number_first) {
  return guarded([&] {
    const Array& other = required(array).array;
    return number_first ? run(op, {Argument(number), other}) : run(op, {other, Argument(number)});
  });
}

}  // namespace

int32_t ndb_op_count() {
  int32_t count = 0;
  guarded([&] { count = static_cast<int32_t>(op_table().size()); });
  return count;
}

ndb_status ndb_op_describe(ndb_op op, ndb_op_info* info) {
  return guarded([&] {
    const Op& entry = op_numbered(op);
    required(info) = {entry.name, entry.formula == Op::kNoFormula ? 0 : entry.fewest_operands,
                      entry.is_view()};
  });
}

ndb_array* ndb_op_run(ndb_op op, const char* attributes, const ndb_operand* operands, int64_t count,
                      ndb_array* out) {
  return guarded([&] {
    std::vector<Argument> arguments;
    arguments.reserve(span_of(operands, count).size());
    for (const ndb_operand& operand : span_of(operands, count))
      arguments.push_back(argument_of(operand));
    if (out == nullptr) return result_of(op, arguments, attributes_of(attributes));
    note_reads(arguments);
    run_op_into(op_numbered(op), attributes_of(attributes), arguments, out->array);
    retain(out);
    return out;
  });
}

ndb_status ndb_op_infer(ndb_op op, const char* attributes, const ndb_operand* operands,
                        int64_t count, const ndb_type* out, ndb_type* result,
                        ndb_dtype* operand_dtypes) {
  return guarded([&] {
    // Operands point into these two, which therefore must not grow by moving.
    std::deque<Type> types;
    std::deque<Argument> arguments;
    std::vector<Operand> seen;
    for (const ndb_operand& operand : span_of(operands, count)) {
      if (operand.kind == NDB_OPERAND_TYPE) {
        const Type& type = types.emplace_back(type_of(operand.dtype, operand.shape, operand.rank));
        seen.push_back({type.dtype, type.shape});
      } else {
        seen.push_back(arguments.emplace_back(argument_of(operand)).operand());
      }
    }
    const Type* destination =
        out == nullptr ? nullptr : &types.emplace_back(type_of(out->dtype, out->shape, out->rank));
    required(result) =
        exported(infer(op_numbered(op), attributes_of(attributes), seen, destination));
    std::ranges::transform(seen, span_of(operand_dtypes, count).begin(),
                           [](const Operand& operand) { return index_of(operand.read_as); });
  });
}

ndb_status ndb_op_follow_samples(ndb_op op, const char* attributes, const ndb_type* operands,
                                 const ndb_samples* given, int64_t count, int64_t samples,
                                 ndb_samples* result) {
  return guarded([&] {
    std::deque<Type> types;
    std::vector<Operand> seen;
    for (const ndb_type& operand : span_of(operands, count)) {
      const Type& type = types.emplace_back(type_of(operand.dtype, operand.shape, operand.rank));
      seen.push_back({type.dtype, type.shape});
    }
    required(result) = follow_samples(op_numbered(op), attributes_of(attributes), seen,
                                      span_of(given, count), samples);
  });
}

ndb_array* ndb_op_unary(ndb_op op, const char* attributes, const ndb_array* x) {
  return guarded([&] { return run(op, {required(x).array}, attributes_of(attributes)); });
}

ndb_array* ndb_op_binary(ndb_op op, const ndb_array* a, const ndb_array* b) {
  return guarded([&] { return run(op, {required(a).array, required(b).array}); });
}

ndb_array* ndb_op_binary_real(ndb_op op, const ndb_array* array, double number, bool number_first) {
  return run_with_number(op, array, Scalar(number), number_first);
}

ndb_array* ndb_op_binary_integer(ndb_op op, const ndb_array* array, int64_t number,
                                 bool number_first) {
  return run_with_number(op, array, Scalar(number), number_first);
}
