// NDArray's operators, and any op by its number.
#include "call.h"
#include "functions.h"

namespace binding {
namespace {

struct Operator {
  const char* name;  // of its op
  int slot;
  int in_place_slot;
  ndb_op op = 0;
};

// The comparisons come first, in the order of Py_LT to Py_GE.
Operator operators[] = {
    {"less", 0, 0},
    {"less_equal", 0, 0},
    {"equal", 0, 0},
    {"not_equal", 0, 0},
    {"greater", 0, 0},
    {"greater_equal", 0, 0},
    {"negative", Py_nb_negative, 0},
    {"positive", Py_nb_positive, 0},
    {"abs", Py_nb_absolute, 0},
    {"bitwise_invert", Py_nb_invert, 0},
    {"pow", Py_nb_power, Py_nb_inplace_power},
    {"add", Py_nb_add, Py_nb_inplace_add},
    {"subtract", Py_nb_subtract, Py_nb_inplace_subtract},
    {"multiply", Py_nb_multiply, Py_nb_inplace_multiply},
    {"divide", Py_nb_true_divide, Py_nb_inplace_true_divide},
    {"floor_divide", Py_nb_floor_divide, Py_nb_inplace_floor_divide},
    {"remainder", Py_nb_remainder, Py_nb_inplace_remainder},
    {"bitwise_and", Py_nb_and, Py_nb_inplace_and},
    {"bitwise_or", Py_nb_or, Py_nb_inplace_or},
    {"bitwise_xor", Py_nb_xor, Py_nb_inplace_xor},
    {"bitwise_left_shift", Py_nb_lshift, Py_nb_inplace_lshift},
    {"bitwise_right_shift", Py_nb_rshift, Py_nb_inplace_rshift},
    {"matmul", Py_nb_matrix_multiply, Py_nb_inplace_matrix_multiply},
};
constexpr int kFirstUnary = 6;
constexpr int kPower = 10;
constexpr int kOperatorCount = sizeof operators / sizeof *operators;

PyObject* run(Call& call, ndb_op op, const ndb_attribute* attributes, int64_t attribute_count,
              const ndb_value* operands, int64_t count, PyObject* out) {
  ndb_array* result = ndb_op_run(op, attributes, attribute_count, operands, count,
                                 out != nullptr ? as_array(out).handle : nullptr, call.caller());
  call.resume();
  if (out == nullptr || result == nullptr) return wrap(result);
  ndb_array_release(result);
  return Py_NewRef(out);
}

PyObject* slowly(const char* path, const Operator& own, PyObject* a, PyObject* b) {
  if (PyErr_Occurred() != nullptr) return nullptr;
  const Ref name(PyUnicode_FromString(own.name));
  return b == nullptr ? slow_path(path, {name, a}) : slow_path(path, {name, a, b});
}

// Without `b`, a unary one.
PyObject* operate(const Operator& own, PyObject* a, PyObject* b) {
  ndb_value operands[2];
  Call call;
  if (!call.read_concrete(a, operands[0]) || (b != nullptr && !call.read_concrete(b, operands[1])))
    return slowly("operate", own, a, b);
  return run(call, own.op, nullptr, 0, operands, b != nullptr ? 2 : 1, nullptr);
}

// A trace has its own rules for writes.
PyObject* operate_in_place(const Operator& own, PyObject* target, PyObject* other) {
  ndb_value operands[2];
  Call call;
  if (PySet_Size(environment.open_traces) > 0 || !read_simple(target, operands[0]) ||
      !call.read_concrete(other, operands[1]))
    return slowly("operate_in_place", own, target, other);
  if (is_scalar(target) != 0) return Py_NewRef(Py_NotImplemented);
  operands[1].dtype = NDB_NO_DTYPE;  // a number of any precision is rounded to the target's
  return run(call, own.op, nullptr, 0, operands, 2, target);
}

PyObject* compare(PyObject* a, PyObject* b, int relation) {
  return operate(operators[relation], a, b);
}

template <int kAt>
PyObject* unary(PyObject* x) {
  return operate(operators[kAt], x, nullptr);
}

template <auto kOperate, int kAt>
PyObject* binary(PyObject* a, PyObject* b) {
  return kOperate(operators[kAt], a, b);
}

template <auto kOperate>
PyObject* power(PyObject* a, PyObject* b, PyObject* modulus) {
  return modulus == Py_None ? kOperate(operators[kPower], a, b) : Py_NewRef(Py_NotImplemented);
}

template <int kAt = kFirstUnary>
PyType_Slot* add_slots(PyType_Slot* slots) {
  if constexpr (kAt < kPower) {
    *slots++ = {operators[kAt].slot, as_slot(unary<kAt>)};
  } else if constexpr (kAt == kPower) {
    *slots++ = {operators[kAt].slot, as_slot(power<operate>)};
    *slots++ = {operators[kAt].in_place_slot, as_slot(power<operate_in_place>)};
  } else {
    *slots++ = {operators[kAt].slot, as_slot(binary<operate, kAt>)};
    *slots++ = {operators[kAt].in_place_slot, as_slot(binary<operate_in_place, kAt>)};
  }
  if constexpr (kAt + 1 < kOperatorCount) return add_slots<kAt + 1>(slots);
  return slots;
}

// The arguments (op, operands, attributes, out), with None for no `out`.
struct OpCall : Call {
  bool read_all(PyObject* const* arguments, Py_ssize_t given) {
    if (!has_arguments(given, 4)) return false;
    op = static_cast<ndb_op>(PyLong_AsLong(arguments[0]));
    count = PyTuple_Size(arguments[1]);
    out = is_array(arguments[3]) ? arguments[3] : nullptr;
    if (PyErr_Occurred() != nullptr) return false;
    operands = allocate<ndb_value>(count);
    if (operands == nullptr) return false;
    for (Py_ssize_t at = 0; at < count; ++at) {
      if (!read(NDB_TAKES_OPERAND, PyTuple_GetItem(arguments[1], at), operands[at])) return false;
    }
    return read_attributes(arguments[2], attributes, attribute_count);
  }

  ndb_op op = 0;
  Py_ssize_t count = 0;
  int64_t attribute_count = 0;
  ndb_value* operands = nullptr;
  const ndb_attribute* attributes = nullptr;
  PyObject* out = nullptr;
};

// It gives None if an operand is traced.
PyObject* run_op(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  OpCall call;
  if (!call.read_all(arguments, count)) return nullptr;
  if (call.has_traced_values()) return Py_NewRef(Py_None);
  return run(call, call.op, call.attributes, call.attribute_count, call.operands, call.count,
             call.out);
}

// It gives the result's dtype and shape, and the dtype in which each operand is read.
PyObject* infer_op(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  OpCall call;
  auto* read_as = call.read_all(arguments, count) ? call.allocate<int64_t>(call.count) : nullptr;
  if (read_as == nullptr) return nullptr;
  auto* codes = reinterpret_cast<ndb_dtype*>(read_as);
  ndb_type out{};
  if (call.out != nullptr) {
    const Array& array = as_array(call.out);
    out = {array.dtype, array.rank, {}};
    for (int axis = 0; axis < array.rank; ++axis) out.shape[axis] = length_of(array, axis);
  }
  ndb_type result;
  if (ndb_op_infer(call.op, call.attributes, call.attribute_count, call.operands, call.count,
                   call.out != nullptr ? &out : nullptr, &result, codes) != NDB_OK)
    return raise_failure();
  const auto dtype_at = [&](Py_ssize_t at) { return Py_NewRef(environment.dtypes[codes[at]]); };
  return Py_BuildValue("ONN", environment.dtypes[result.dtype], tuple_of(result.shape, result.rank),
                       sequence_of<true>(call.count, dtype_at));
}

// As those two, with a list in place of each result. With `kLowers` it takes traced operands too,
// and records the op on their parts. The list is empty if the op needs no lowering.
template <bool kLowers>
PyObject* run_op_all(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  OpCall call;
  if (!call.read_all(arguments, count)) return nullptr;
  if (!kLowers && call.has_traced_values()) return Py_NewRef(Py_None);
  ndb_value list;
  const ndb_status status = ndb_op_run_all(call.op, call.attributes, call.attribute_count,
                                           call.operands, call.count, call.caller(), &list);
  call.resume();
  return status == NDB_OK ? take_items(list, true, Target::never) : raise_failure();
}

PyObject* infer_op_all(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  OpCall call;
  auto* read_as = call.read_all(arguments, count) ? call.allocate<int64_t>(call.count) : nullptr;
  if (read_as == nullptr) return nullptr;
  auto* codes = reinterpret_cast<ndb_dtype*>(read_as);
  ndb_type* types = nullptr;
  int64_t results = 2;
  for (int64_t room = 0; room < results;) {
    types = call.allocate<ndb_type>(room = results);
    if (types == nullptr ||
        ndb_op_infer_all(call.op, call.attributes, call.attribute_count, call.operands, call.count,
                         types, &results, codes) != NDB_OK)
      return raise_failure();
  }
  const auto type_at = [&](Py_ssize_t at) {
    return Py_BuildValue("ON", environment.dtypes[types[at].dtype],
                         tuple_of(types[at].shape, types[at].rank));
  };
  const auto dtype_at = [&](Py_ssize_t at) { return Py_NewRef(environment.dtypes[codes[at]]); };
  return Py_BuildValue("NN", sequence_of<true>(results, type_at),
                       sequence_of<true>(call.count, dtype_at));
}

}  // namespace

PyMethodDef op_functions[] = {{"run_op", as_method(run_op), METH_FASTCALL, nullptr},
                              {"infer_op", as_method(infer_op), METH_FASTCALL, nullptr},
                              {"run_op_all", as_method(run_op_all<false>), METH_FASTCALL, nullptr},
                              {"lower_op", as_method(run_op_all<true>), METH_FASTCALL, nullptr},
                              {"infer_op_all", as_method(infer_op_all), METH_FASTCALL, nullptr},
                              {}};

bool find_operators() {
  for (ndb_op op = 0; op < ndb_op_count(); ++op) {
    ndb_op_info info;
    if (ndb_op_describe(op, &info) != NDB_OK) return false;
    for (Operator& each : operators) {
      if (strcmp(each.name, info.name) == 0) each.op = op;
    }
  }
  return true;
}

PyType_Slot* add_operator_slots(PyType_Slot* slots) {
  *slots++ = {Py_tp_richcompare, as_slot(compare)};
  *slots++ = {Py_tp_hash, as_slot(PyObject_HashNotImplemented)};
  return add_slots(slots);
}

}  // namespace binding
