#include "call.h"

#include "interop.h"

namespace binding {
namespace {

bool read_number(ndb_value& value, int64_t number) {
  start(value, NDB_VALUE_SIGNED);
  value.integer = number;
  return true;
}

bool read_index_method(PyObject* object, ndb_value& value) {
  if (PyLong_CheckExact(object)) return read_integer(object, value);
  const Ref integer(PyNumber_Index(object));
  return integer && read_integer(integer, value);
}

// The number of a dtype or a device, which the slow path of this name finds.
bool read_code(const char* finder, PyObject* object, ndb_value& value) {
  const Ref code(slow_path(finder, {object}));
  return code && read_integer(code, value);
}

bool read_dtype(PyObject* object, ndb_value& value) {
  for (int code = kDTypeCount - 1; code >= 0; --code) {
    if (object == environment.dtypes[code] || object == environment.scalar_types[code])
      return read_number(value, code);
  }
  return read_code("dtype_code", object, value);
}

bool read_text(PyObject* object, ndb_value& value) {
  if (!PyUnicode_Check(object)) {
    PyErr_Format(PyExc_TypeError, "expected text, got %R", Py_TYPE(object));
    return false;
  }
  Py_ssize_t bytes = 0;
  start(value, NDB_VALUE_TEXT);
  value.text = PyUnicode_AsUTF8AndSize(object, &bytes);
  value.count = bytes;
  return value.text != nullptr;
}

bool read_real(PyObject* object, ndb_value& value) {
  start(value, NDB_VALUE_REAL);
  value.real = PyFloat_AsDouble(object);
  return PyErr_Occurred() == nullptr;
}

bool is_sequence(PyObject* object) { return PyTuple_Check(object) || PyList_Check(object); }

bool is_numpy_integer(PyObject* object) {
  ndb_value number;
  return !is_sequence(object) && read_typed_number(object, number) &&
         number.kind == NDB_VALUE_SIGNED;
}

PyObject* number_for(const ndb_value& value) {
  switch (value.kind) {
    case NDB_VALUE_BOOL:
      return PyBool_FromLong(value.integer != 0 ? 1 : 0);
    case NDB_VALUE_SIGNED:
      return PyLong_FromLongLong(value.integer);
    case NDB_VALUE_UNSIGNED:
      return PyLong_FromUnsignedLongLong(static_cast<uint64_t>(value.integer));
    case NDB_VALUE_HUGE:
      return PyLong_FromDouble(value.real);
    default:
      return PyFloat_FromDouble(value.real);
  }
}

}  // namespace

bool read_integer(PyObject* integer, ndb_value& value) {
  int overflow = 0;
  start(value, PyBool_Check(integer) ? NDB_VALUE_BOOL : NDB_VALUE_SIGNED);
  value.integer = PyLong_AsLongLongAndOverflow(integer, &overflow);
  if (overflow == 0) return true;
  value.kind = NDB_VALUE_UNSIGNED;
  value.integer = static_cast<int64_t>(PyLong_AsUnsignedLongLong(integer));
  if (PyErr_Occurred() == nullptr) return true;
  PyErr_Clear();
  value.kind = NDB_VALUE_HUGE;
  value.real = PyLong_AsDouble(integer);
  if (PyErr_Occurred() == nullptr) return true;
  PyErr_SetString(PyExc_OverflowError, "an integer operand is too large for any dtype");
  return false;
}

PyObject* object_for(const ndb_value& value) {
  if (value.kind == NDB_VALUE_ARRAY && (value.flags & NDB_IS_PLAIN_NUMBER) != 0) {
    ndb_array_retain(value.array);
    const Ref number(wrap(value.array));
    return number ? item(number, nullptr) : nullptr;
  }
  if (value.token != nullptr) return Py_NewRef(static_cast<PyObject*>(value.token));
  if (value.kind == NDB_VALUE_ARRAY) {
    ndb_array_retain(value.array);
    return wrap(value.array);
  }
  Ref number(number_for(value));
  if (!number || value.dtype == NDB_NO_DTYPE) return number.release();
  return PyObject_CallFunctionObjArgs(environment.scalar_types[value.dtype],
                                      static_cast<PyObject*>(number), nullptr);
}

PyObject* Call::keep(PyObject* object) {
  if (object == nullptr) return nullptr;
  if (kept_count_ < kMostKept) return kept_[kept_count_++] = object;
  const Ref owned(object);
  if (more_kept_ == nullptr) more_kept_ = PyList_New(0);
  return more_kept_ != nullptr && PyList_Append(more_kept_, object) == 0 ? object : nullptr;
}

void* Call::allocate_more(size_t bytes) {
  PyObject* memory = keep(PyByteArray_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(bytes)));
  return memory != nullptr ? PyByteArray_AsString(memory) : nullptr;
}

bool Call::read(int32_t takes, PyObject* object, ndb_value& value, ndb_dtype dtype) {
  switch (takes) {
    case NDB_TAKES_ARRAYS:
      return read_list(object, value, [this](PyObject* item, ndb_value& slot) {
        return read_operand(NDB_TAKES_ARRAY, item, slot, NDB_NO_DTYPE);
      });
    case NDB_TAKES_INTEGER:
      return read_index_method(object, value);
    case NDB_TAKES_INTEGERS:
    case NDB_TAKES_LISTS:
      return read_integers(object, value, takes == NDB_TAKES_LISTS ? 2 : 1);
    case NDB_TAKES_REAL:
      return read_real(object, value);
    case NDB_TAKES_FLAG:
      return read_number(value, PyObject_IsTrue(object)) && value.integer >= 0;
    case NDB_TAKES_TEXT:
      return read_text(object, value);
    case NDB_TAKES_REAL_OR_TEXT:
      return PyUnicode_Check(object) ? read_text(object, value) : read_real(object, value);
    case NDB_TAKES_DTYPE:
      return read_dtype(object, value);
    case NDB_TAKES_DEVICE:
      return read_code("device_code", object, value);
    case NDB_TAKES_KEY:
      if (!PyTuple_Check(object)) return read_index(object, value);
      return read_list(object, value,
                       [this](PyObject* item, ndb_value& slot) { return read_index(item, slot); });
    default:
      return read_operand(takes, object, value, dtype);
  }
}

// As a tuple, so that converting one item cannot take another away.
template <class Read>
bool Call::read_list(PyObject* sequence, ndb_value& value, const Read& read_item) {
  PyObject* tuple = keep(PySequence_Tuple(sequence));
  if (tuple == nullptr) return false;
  start(value, NDB_VALUE_LIST);
  value.count = PyTuple_Size(tuple);
  auto* items = allocate<ndb_value>(value.count);
  value.items = items;
  for (Py_ssize_t at = 0; items != nullptr && at < value.count; ++at) {
    if (!read_item(PyTuple_GetItem(tuple, at), items[at])) return false;
  }
  return items != nullptr;
}

bool Call::read_array(PyObject* object, ndb_value& value) {
  if (is_concrete(object)) return read_simple(object, value);
  const Array& array = as_array(object);
  const Ref flags(PyObject_CallMethod(array.symbol, "flags", nullptr));
  auto* lengths = flags ? allocate<int64_t>(array.rank) : nullptr;
  if (lengths == nullptr) return false;
  for (int axis = 0; axis < array.rank; ++axis) lengths[axis] = length_of(array, axis);
  value = {NDB_VALUE_TRACED,
           static_cast<int32_t>(PyLong_AsLong(flags)),
           array.dtype,
           array.device,
           {},
           array.rank,
           object};
  value.integers = lengths;
  caller_.record = record;
  caller_.ask = ask;
  return true;
}

// The slow path gives an array, or a number and the number of its dtype.
bool Call::read_operand(int32_t takes, PyObject* object, ndb_value& value, ndb_dtype dtype) {
  if (read_simple(object, value)) return true;
  if (is_array(object)) return read_array(object, value);
  const bool is_read_in_dtype = dtype != NDB_NO_DTYPE && (is_sequence(object) || is_numpy(object));
  if (!is_read_in_dtype && read_foreign(object, value)) return true;
  if (PyErr_Occurred() != nullptr) return false;
  PyObject* converted = keep(
      is_read_in_dtype
          ? convert(object, dtype, Py_None, Py_None)
          : slow_path("as_operand", {object, Ref(PyLong_FromLong(takes)),
                                     dtype == NDB_NO_DTYPE ? Py_None : environment.dtypes[dtype]}));
  if (converted == nullptr) return false;
  if (!is_array(converted)) {
    if (!read_simple(PyTuple_GetItem(converted, 0), value)) return false;
    value.dtype = static_cast<ndb_dtype>(PyLong_AsLong(PyTuple_GetItem(converted, 1)));
    return true;
  }
  if (!read_array(converted, value)) return false;
  if (is_sequence(object) || PyRange_Check(object)) value.flags |= NDB_IS_LITERAL;
  return true;
}

bool Call::read_integers(PyObject* object, ndb_value& value, int depth) {
  if (depth == 0 || PyLong_CheckExact(object) || is_numpy_integer(object))
    return read_index_method(object, value);
  PyObject* plain = is_sequence(object) ? object : keep(slow_path("as_integers", {object}));
  if (plain == nullptr) return false;
  if (!is_sequence(plain)) return read_index_method(plain, value);
  return read_list(plain, value, [&](PyObject* item, ndb_value& slot) {
    return read_integers(item, slot, depth - 1);
  });
}

bool Call::read_index(PyObject* object, ndb_value& value) {
  if (PyLong_CheckExact(object)) {
    int overflow = 0;
    read_number(value, PyLong_AsLongLongAndOverflow(object, &overflow));
    if (overflow != 0) PyErr_Format(PyExc_IndexError, "index %S is out of range", object);
    return overflow == 0;
  }
  if (PySlice_Check(object)) {
    static_assert(sizeof(Py_ssize_t) == sizeof(int64_t));
    auto* parts = allocate<Py_ssize_t>(3);
    start(value, NDB_VALUE_SLICE);
    value.integers = reinterpret_cast<int64_t*>(parts);
    return parts != nullptr && PySlice_Unpack(object, parts, parts + 1, parts + 2) == 0;
  }
  if (object == Py_None || object == Py_Ellipsis) {
    start(value, object == Py_None ? NDB_VALUE_NONE : NDB_VALUE_ELLIPSIS);
    return true;
  }
  if (is_array(object) || is_numpy(object) || is_sequence(object) || PyRange_Check(object) ||
      PyBool_Check(object))
    return read_operand(NDB_TAKES_ARRAY, object, value, NDB_NO_DTYPE);
  PyObject* index =
      keep(is_numpy_integer(object) ? PyNumber_Index(object) : slow_path("as_index", {object}));
  return index != nullptr && read_index(index, value);
}

bool Call::read_attribute(PyObject* name, PyObject* setting, ndb_attribute& attribute) {
  attribute.name = PyUnicode_AsUTF8AndSize(name, nullptr);
  if (attribute.name == nullptr) return false;
  ndb_value value;
  const bool is_dtype = strcmp(attribute.name, "dtype") == 0 && !PyList_Check(setting);
  if (!read(is_dtype ? NDB_TAKES_DTYPE : NDB_TAKES_INTEGERS, setting, value)) return false;
  const bool is_list = value.kind == NDB_VALUE_LIST;
  attribute.count = is_list ? value.count : 1;
  auto* values = allocate<int64_t>(attribute.count);
  attribute.values = values;
  for (int64_t at = 0; values != nullptr && at < attribute.count; ++at) {
    const ndb_value& item = is_list ? value.items[at] : value;
    values[at] = item.integer;
    if (item.kind == NDB_VALUE_SIGNED || item.kind == NDB_VALUE_BOOL) continue;
    PyErr_Format(PyExc_ValueError, "%U is too large", name);
    return false;
  }
  return values != nullptr;
}

bool Call::read_attributes(PyObject* dict, const ndb_attribute*& attributes, int64_t& count) {
  count = PyDict_Size(dict);
  auto* slots = count >= 0 ? allocate<ndb_attribute>(count) : nullptr;
  attributes = slots;
  PyObject *name = nullptr, *setting = nullptr;
  for (Py_ssize_t at = 0, place = 0; at < count && slots != nullptr; ++at) {
    if (PyDict_Next(dict, &place, &name, &setting) == 0 ||
        !read_attribute(name, setting, slots[at]))
      return false;
  }
  return slots != nullptr;
}

void Call::pause(void* context) {
  Call& call = *static_cast<Call*>(context);
  if (call.paused_ == nullptr) call.paused_ = PyEval_SaveThread();
}

bool Call::answer(PyObject* array, ndb_value& result) {
  return keep(array) != nullptr &&
         read(PyList_Check(array) ? NDB_TAKES_ARRAYS : NDB_TAKES_ARRAY, array, result);
}

bool Call::record(void* context, ndb_op op, const ndb_attribute* attributes,
                  int64_t attribute_count, const ndb_value* operands, int64_t count,
                  ndb_value* result) {
  Call& call = *static_cast<Call*>(context);
  call.resume();
  const Ref settings(PyDict_New());
  for (int64_t at = 0; at < attribute_count; ++at) {
    const auto& [name, values, length] = attributes[at];
    const Ref setting(strcmp(name, "dtype") == 0 ? Py_NewRef(environment.dtypes[values[0]])
                                                 : tuple_of(values, length));
    if (!settings || !setting || PyDict_SetItemString(settings, name, setting) < 0) return false;
  }
  const Ref given(
      sequence_of<false>(count, [&](Py_ssize_t at) { return object_for(operands[at]); }));
  return given &&
         call.answer(slow_path("record", {Ref(PyLong_FromLong(op)), given, settings}), *result);
}

bool Call::ask(void* context, int32_t request, const ndb_value* value, const char* text,
               ndb_value* result) {
  Call& call = *static_cast<Call*>(context);
  call.resume();
  return call.answer(slow_path("ask", {Ref(PyLong_FromLong(request)), Ref(object_for(*value)),
                                       Ref(PyUnicode_FromString(text))}),
                     *result);
}

}  // namespace binding
