#include <deque>

#include "capi/recorder.h"
#include "core/small_vector.h"
#include "functions/table.h"
#include "ops/complex.h"

using namespace ndb;

namespace {

const Op& op_numbered(ndb_op number) {
  const std::span<const Op> table = op_table();
  require(number >= 0 && number < std::ssize(table), "no op has the number ", number);
  return table[number];
}

Argument argument_of(const ndb_value& operand) {
  if (operand.kind == NDB_VALUE_ARRAY) {
    Argument array = required(operand.array).array;
    array.plain = is_complex(array.dtype) && (operand.flags & NDB_IS_PLAIN_NUMBER) != 0;
    return array;
  }
  const Scalar number = functions::scalar_of(operand);
  if (operand.dtype == NDB_NO_DTYPE) return number;
  return {number, dtype_numbered(operand.dtype)};
}

Type type_of(ndb_dtype dtype, const int64_t* shape, int64_t rank) {
  // Checked first, because an ndb_type holds no more lengths than this.
  require(rank <= kMaxRank, "an array has at most ", kMaxRank, " axes");
  Type type{dtype_numbered(dtype), Dims(span_of(shape, rank))};
  check_shape(type.shape);
  return type;
}

// Operands as the rules see them. They point into lists that must not grow by moving.
class SeenOperands {
 public:
  explicit SeenOperands(std::span<const ndb_value> given) {
    for (const ndb_value& operand : given) {
      if (operand.kind == NDB_VALUE_TRACED) {
        const Type& type =
            types_.emplace_back(type_of(operand.dtype, operand.integers, operand.count));
        seen.push_back({type.dtype, type.shape});
      } else {
        seen.push_back(arguments_.emplace_back(argument_of(operand)).operand());
      }
    }
  }

  void write_dtypes(ndb_dtype* dtypes) const {
    std::ranges::transform(seen, span_of(dtypes, std::ssize(seen)).begin(),
                           [](const Operand& operand) { return index_of(operand.read_as); });
  }

  std::vector<Operand> seen;

 private:
  std::deque<Type> types_;
  std::deque<Argument> arguments_;
};

// Nothing, if the caller can record the op as it is.
void record_lowered(const Op& op, const Attributes& attributes, std::span<const ndb_value> operands,
                    const ndb_caller* caller, ndb_value& results) {
  CallersRecorder recorder(caller);
  functions::Reader reader(&recorder);
  std::vector<Argument> arguments;
  for (const ndb_value& operand : operands) arguments.push_back(reader.operand(operand));
  functions::Result(results, nullptr)
      .give(build::needs_lowering(op, arguments, attributes)
                ? build::lowered_all(op, arguments, attributes)
                : Values{});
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
    required(info) = {entry.name,      entry.formula == Op::kNoFormula ? 0 : entry.fewest_operands,
                      entry.is_view(), entry.has_several_results(),
                      entry.read_only, entry.runs_if_unused};
  });
}

ndb_array* ndb_op_run(ndb_op op, const ndb_attribute* attributes, int64_t attribute_count,
                      const ndb_value* operands, int64_t count, ndb_array* out,
                      const ndb_caller* caller) {
  return guarded(
      [&] {
        const std::span<const ndb_value> given = span_of(operands, count);
        SmallVector<Argument, kMaxArity> arguments;
        for (const ndb_value& operand : given) arguments.push_back(argument_of(operand));
        const Attributes settings = attributes_of(attributes, attribute_count);
        if (out == nullptr) return ndb_array::of(run_op(op_numbered(op), settings, arguments));
        run_op_into(op_numbered(op), settings, arguments, out->array);
        retain(out);
        return out;
      },
      caller);
}

ndb_status ndb_op_infer(ndb_op op, const ndb_attribute* attributes, int64_t attribute_count,
                        const ndb_value* operands, int64_t count, const ndb_type* out,
                        ndb_type* result, ndb_dtype* operand_dtypes) {
  return guarded([&] {
    require_one_result(op_numbered(op));
    SeenOperands given(span_of(operands, count));
    const Type destination = out == nullptr ? Type{} : type_of(out->dtype, out->shape, out->rank);
    required(result) = exported(infer(op_numbered(op), attributes_of(attributes, attribute_count),
                                      given.seen, out == nullptr ? nullptr : &destination));
    given.write_dtypes(operand_dtypes);
  });
}

ndb_status ndb_op_run_all(ndb_op op, const ndb_attribute* attributes, int64_t attribute_count,
                          const ndb_value* operands, int64_t count, const ndb_caller* caller,
                          ndb_value* results) {
  return guarded(
      [&] {
        ndb_value& list = required(results);
        const std::span<const ndb_value> given = span_of(operands, count);
        const Attributes settings = attributes_of(attributes, attribute_count);
        if (std::ranges::count(given, NDB_VALUE_TRACED, &ndb_value::kind) > 0)
          return record_lowered(op_numbered(op), settings, given, caller, list);
        std::vector<Argument> arguments;
        for (const ndb_value& operand : given) arguments.push_back(argument_of(operand));
        const std::vector<Array> arrays = run_op_all(op_numbered(op), settings, arguments);
        auto items = std::make_unique<ndb_value[]>(arrays.size());
        std::vector<ndb_array*> handles(arrays.size());
        hand_over(arrays, handles);
        for (size_t at = 0; at < handles.size(); ++at) items[at].array = handles[at];
        list = {NDB_VALUE_LIST, 0, NDB_NO_DTYPE, NDB_CPU, {}, std::ssize(arrays), nullptr};
        list.items = items.release();
      },
      caller);
}

ndb_status ndb_op_infer_all(ndb_op op, const ndb_attribute* attributes, int64_t attribute_count,
                            const ndb_value* operands, int64_t count, ndb_type* results,
                            int64_t* result_count, ndb_dtype* operand_dtypes) {
  return guarded([&] {
    const std::span<ndb_type> room = span_of(results, required(result_count));
    SeenOperands given(span_of(operands, count));
    const std::vector<Type> types =
        infer_all(op_numbered(op), attributes_of(attributes, attribute_count), given.seen);
    for (size_t at = 0; at < std::min(room.size(), types.size()); ++at)
      room[at] = exported(types[at]);
    *result_count = std::ssize(types);
    given.write_dtypes(operand_dtypes);
  });
}

ndb_status ndb_op_follow_samples(ndb_op op, const ndb_attribute* attributes,
                                 int64_t attribute_count, const ndb_type* operands,
                                 const ndb_samples* given, int64_t count, int64_t samples,
                                 ndb_samples* result) {
  return guarded([&] {
    std::deque<Type> types;
    std::vector<Operand> seen;
    for (const ndb_type& operand : span_of(operands, count)) {
      const Type& type = types.emplace_back(type_of(operand.dtype, operand.shape, operand.rank));
      seen.push_back({type.dtype, type.shape});
    }
    required(result) = follow_samples(op_numbered(op), attributes_of(attributes, attribute_count),
                                      seen, span_of(given, count), samples);
  });
}
