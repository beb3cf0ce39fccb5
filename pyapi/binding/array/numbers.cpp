// Python's and NumPy's numbers, alone or in nested lists.
#include <algorithm>
#include <bit>

#include "call.h"
#include "interop.h"

namespace binding {
namespace {

PyObject* float32_type;
PyObject* float64_type;

// A NumPy scalar's value follows the object's header.
template <class T>
T value_in(PyObject* scalar) {
  T value;
  std::memcpy(&value, scalar + 1, sizeof value);
  return value;
}

int64_t integer_in(PyObject* scalar, ndb_dtype dtype) {
  const bool is_signed = dtype >= NDB_INT8 && dtype <= NDB_INT64;
  switch (kItemSizes[dtype]) {
    case 1:
      return is_signed ? value_in<int8_t>(scalar) : value_in<uint8_t>(scalar);
    case 2:
      return is_signed ? value_in<int16_t>(scalar) : value_in<uint16_t>(scalar);
    case 4:
      return is_signed ? int64_t{value_in<int32_t>(scalar)} : value_in<uint32_t>(scalar);
    default:
      return value_in<int64_t>(scalar);
  }
}

// A number that is a bool, an int64 or a float64. Those three are in the order of their promotion.
struct Leaf {
  ndb_dtype dtype = NDB_NO_DTYPE;
  int64_t integer = 0;
  double real = 0;
};

[[gnu::always_inline]] inline Leaf leaf_of(PyObject* object) {
  if (PyFloat_CheckExact(object)) return {NDB_FLOAT64, 0, PyFloat_AsDouble(object)};
  if (PyLong_CheckExact(object)) {
    int overflow = 0;
    const int64_t integer = PyLong_AsLongLongAndOverflow(object, &overflow);
    return overflow == 0 ? Leaf{NDB_INT64, integer} : Leaf{};
  }
  if (PyBool_Check(object)) return {NDB_BOOL, object == Py_True ? 1 : 0};
  ndb_value typed;
  if (!read_typed_number(object, typed)) return {};
  if (typed.dtype == NDB_FLOAT64) return {NDB_FLOAT64, 0, typed.real};
  return typed.dtype == NDB_BOOL || typed.dtype == NDB_INT64 ? Leaf{typed.dtype, typed.integer}
                                                             : Leaf{};
}

// -1 for what is no list or tuple.
Py_ssize_t length_of_list(PyObject* object) {
  return PyList_CheckExact(object)    ? PyList_Size(object)
         : PyTuple_CheckExact(object) ? PyTuple_Size(object)
                                      : -1;
}

auto item_getter(PyObject* list) {
  return PyList_CheckExact(list) ? PyList_GetItem : PyTuple_GetItem;
}

// It runs no Python code and keeps Python's lock, so no list can change meanwhile.
struct Filler {
  bool fill(PyObject* object, int axis) {
    if (axis == rank) return put(leaf_of(object));
    if (length_of_list(object) != shape[axis]) return false;
    const auto get = item_getter(object);
    const bool is_last = axis + 1 == rank;
    for (Py_ssize_t at = 0, end = shape[axis]; at < end; ++at) {
      PyObject* item = get(object, at);
      if (!(is_last ? put(leaf_of(item)) : fill(item, axis + 1))) return false;
    }
    return true;
  }

  // A number that `dtype` cannot hold widens it, and the filling has to start again.
  [[gnu::always_inline]] bool put(const Leaf& leaf) {
    if (leaf.dtype == NDB_NO_DTYPE || leaf.dtype > dtype) {
      dtype = std::max(dtype, leaf.dtype);
      return false;
    }
    if (leaf.dtype == NDB_FLOAT64) return write(leaf.real);
    least = std::min(least, leaf.integer);
    most = std::max(most, leaf.integer);
    return dtype == NDB_INT64  ? write(leaf.integer)
           : dtype == NDB_BOOL ? write(leaf.integer != 0)
                               : write(static_cast<double>(leaf.integer));
  }

  template <class T>
  bool write(T value) {
    *static_cast<T*>(next) = value;
    next = static_cast<T*>(next) + 1;
    return true;
  }

  // Whether nothing was rounded, and nothing will be out of range.
  bool suits(ndb_dtype wanted) const {
    const bool wants_integers = wanted > NDB_BOOL && wanted < NDB_FLOAT32;
    if (dtype == NDB_FLOAT64) return !wants_integers && fits(54, true);
    if (!wants_integers) return true;
    return fits(8 * static_cast<int>(kItemSizes[wanted]), wanted <= NDB_INT64);
  }

  bool fits(int bits, bool is_signed) const {
    const int digits = std::min(is_signed ? bits - 1 : bits, 63);
    return most >> digits == 0 && (is_signed ? ~least >> digits <= 0 : least >= 0);
  }

  ndb_dtype dtype;
  int rank;
  const int64_t* shape;
  void* next = nullptr;
  int64_t least = 0;
  int64_t most = 0;
};

PyObject* name_primitives(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  if (!has_arguments(count, 2)) return nullptr;
  float32_type = Py_NewRef(arguments[0]);
  float64_type = Py_NewRef(arguments[1]);
  return Py_NewRef(Py_None);
}

// Exact, even if the caller's floating-point mode takes a subnormal for zero.
double widened(float number) {
  const auto bits = std::bit_cast<uint32_t>(number);
  if ((bits & 0x7f800000) != 0) return number;
  return (bits & 0x7fffff) * (bits >> 31 != 0 ? -0x1p-149 : 0x1p-149);
}

// primitive_op(op, *numbers), of which one is a primitive, as the result is.
PyObject* primitive_op(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  if (count != 2 && !has_arguments(count, 3)) return nullptr;
  Call call;
  ndb_value values[3];
  for (Py_ssize_t at = 0; at < count; ++at) {
    if (!call.read(NDB_TAKES_OPERAND, arguments[at], values[at])) return nullptr;
  }
  ndb_array* result = ndb_op_run(static_cast<ndb_op>(values[0].integer), nullptr, 0, values + 1,
                                 count - 1, nullptr, nullptr);
  ndb_array_info info;
  if (result == nullptr || ndb_array_describe(result, &info) != NDB_OK) return raise_failure();
  const bool is_single = info.view.dtype == NDB_FLOAT32;
  const double number = is_single ? widened(*static_cast<float*>(info.view.data))
                                  : *static_cast<double*>(info.view.data);
  ndb_array_release(result);
  // Not through the class's own `__new__`, which would round it again.
  static const auto make = reinterpret_cast<newfunc>(PyType_GetSlot(&PyFloat_Type, Py_tp_new));
  const Ref given(sequence_of<false>(1, [&](Py_ssize_t) { return PyFloat_FromDouble(number); }));
  auto* type = reinterpret_cast<PyTypeObject*>(is_single ? float32_type : float64_type);
  return given ? make(type, given, nullptr) : nullptr;
}

PyObject* to_complex(PyObject* self, PyObject* /*unused*/) {
  if (as_array(self).dtype >= NDB_COMPLEX64) return item(self, nullptr);
  const Ref real(PyNumber_Float(self));
  return real ? PyComplex_FromDoubles(PyFloat_AsDouble(real), 0) : nullptr;
}

PyObject* format(PyObject* self, PyObject* spec) {
  if (!is_concrete(self) || !PyUnicode_Check(spec) || PyUnicode_GetLength(spec) == 0)
    return slow_path("formatted", {self, spec});
  const Ref number(item(self, nullptr));
  return number ? PyObject_Format(number, spec) : nullptr;
}

}  // namespace

PyMethodDef number_functions[] = {
    {"name_primitives", as_method(name_primitives), METH_FASTCALL, nullptr},
    {"primitive_op", as_method(primitive_op), METH_FASTCALL, nullptr},
    {}};
PyMethodDef number_methods[] = {
    {"__complex__", to_complex, METH_NOARGS, nullptr}, {"__format__", format, METH_O, nullptr}, {}};

bool read_typed_number(PyObject* object, ndb_value& value) {
  const auto* type = reinterpret_cast<PyObject*>(Py_TYPE(object));
  value = {};
  value.kind = NDB_VALUE_REAL;
  if (type == float32_type || type == float64_type) {
    value.dtype = type == float32_type ? NDB_FLOAT32 : NDB_FLOAT64;
    value.real = PyFloat_AsDouble(object);
    return true;
  }
  value.dtype = NDB_FLOAT64;
  while (value.dtype >= 0 && environment.scalar_types[value.dtype] != type) --value.dtype;
  if (value.dtype >= NDB_FLOAT32) {
    value.real =
        value.dtype == NDB_FLOAT32 ? widened(value_in<float>(object)) : value_in<double>(object);
  } else if (value.dtype >= 0) {
    value.integer = integer_in(object, value.dtype);
    const bool is_large = value.dtype == NDB_UINT64 && value.integer < 0;
    value.kind = value.dtype == NDB_BOOL ? NDB_VALUE_BOOL
                 : is_large              ? NDB_VALUE_UNSIGNED
                                         : NDB_VALUE_SIGNED;
  }
  return value.dtype >= 0;
}

ndb_array* array_of_numbers(PyObject* object, ndb_dtype wanted) {
  int64_t shape[NDB_MAX_RANK];
  int rank = 0;
  PyObject* first = object;
  for (Py_ssize_t length = 0; (length = length_of_list(first)) > 0 && rank < NDB_MAX_RANK;) {
    shape[rank++] = length;
    first = item_getter(first)(first, 0);
  }
  ndb_dtype dtype = leaf_of(first).dtype;
  if (dtype == NDB_NO_DTYPE) return nullptr;
  if (wanted >= NDB_FLOAT32) dtype = NDB_FLOAT64;
  for (;;) {
    ndb_array* array = ndb_array_empty(dtype, shape, rank, NDB_CPU);
    if (array == nullptr) return nullptr;
    Filler filler{dtype, rank, shape, data_of(array)};
    if (filler.fill(object, 0) && filler.suits(wanted)) return array;
    ndb_array_release(array);
    if (std::exchange(dtype, filler.dtype) == filler.dtype) return nullptr;
  }
}

}  // namespace binding
