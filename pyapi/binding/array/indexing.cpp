// What NDArray does through one function of the table: indexing, iteration and rearranging.
#include <array>

#include "call.h"
#include "functions.h"

namespace binding {
namespace {

// Found on first use, since the table is read after the type is made.
#define FUNCTION(group, name)                                  \
  []() -> Function& {                                          \
    static Function* found = nullptr;                          \
    if (found == nullptr) found = function_named(group, name); \
    return *found;                                             \
  }()

bool has_ellipsis(PyObject* key) {
  for (Py_ssize_t at = 0, end = PyTuple_Check(key) ? PyTuple_Size(key) : 0; at < end; ++at) {
    if (PyTuple_GetItem(key, at) == Py_Ellipsis) return true;
  }
  return key == Py_Ellipsis;
}

// A key of plain integers for a host array, which the engine takes by a short way.
struct Positions {
  bool read(PyObject* array, PyObject* key) {
    if (!is_concrete(array) || as_array(array).device != NDB_CPU) return false;
    const bool is_tuple = PyTuple_CheckExact(key);
    count = is_tuple ? PyTuple_Size(key) : 1;
    for (Py_ssize_t at = 0; at < count; ++at) {
      PyObject* item = is_tuple ? PyTuple_GetItem(key, at) : key;
      if (at == NDB_MAX_RANK || !PyLong_CheckExact(item)) return false;
      int overflow = 0;
      values[at] = PyLong_AsLongLongAndOverflow(item, &overflow);
      if (overflow != 0) return false;
    }
    return true;
  }

  int64_t values[NDB_MAX_RANK];
  Py_ssize_t count;
};

bool any_trace_is_open() { return PySet_Size(environment.open_traces) > 0; }

PyObject* part_of(PyObject* self, PyObject* key) {
  if (Positions at; at.read(self, key))
    return wrap(ndb_array_at(as_array(self).handle, at.values, at.count));
  PyObject* arguments[]{self, key};
  PyObject* part = invoke(FUNCTION("array", "get_item"), arguments, 2);
  if (part != nullptr && as_array(part).rank == 0 && has_ellipsis(key))
    as_array(part).target = Target::always;
  return part;
}

PyObject* get_item(PyObject* self, PyObject* key) {
  Ref part(part_of(self, key));
  if (part && as_array(part).rank > 0 && any_trace_is_open() &&
      !Ref(slow_path("note_view", {part, self, key})))
    return nullptr;
  return part.release();
}

int set_item(PyObject* self, PyObject* key, PyObject* value) {
  if (value == nullptr) {
    PyErr_SetString(PyExc_TypeError, "an array's elements cannot be deleted");
    return -1;
  }
  // A trace has its own rules for writes.
  if (Positions at; !is_array(value) && at.read(self, key) && at.count == as_array(self).rank &&
                    !any_trace_is_open()) {
    if (ndb_value number; read_simple(value, number)) {
      if (ndb_array_set_at(as_array(self).handle, at.values, at.count, &number) == NDB_OK) return 0;
      raise_failure();
    }
    if (PyErr_Occurred() != nullptr) return -1;
  }
  if (is_array(value) && any_trace_is_open()) {
    const Ref is_done(slow_path("is_written_back", {self, key, value}));
    if (!is_done || is_done == Py_True) return is_done ? 0 : -1;
  }
  PyObject* arguments[]{self, key, value};
  return Ref(invoke(FUNCTION("array", "set_item"), arguments, 3)) ? 0 : -1;
}

Py_ssize_t length(PyObject* self) {
  if (as_array(self).is_free) {
    const Ref shape(PyObject_GetAttrString(self, "shape"));
    return shape ? PyNumber_AsSsize_t(PyTuple_GetItem(shape, 0), nullptr) : -1;
  }
  if (as_array(self).rank > 0) return length_of(as_array(self), 0);
  PyErr_SetString(PyExc_TypeError, "an array without axes has no length");
  return -1;
}

// An iterator stops at the IndexError, which the engine would take far longer to raise.
PyObject* item_at(PyObject* self, Py_ssize_t position) {
  if (position < 0 || position >= length(self)) {
    if (PyErr_Occurred() == nullptr) PyErr_SetString(PyExc_IndexError, "the index is out of range");
    return nullptr;
  }
  if (is_concrete(self) && as_array(self).device == NDB_CPU)
    return wrap(ndb_array_at(as_array(self).handle, std::array<int64_t, 1>{position}.data(), 1));
  const Ref key(PyLong_FromSsize_t(position));
  return key ? get_item(self, key) : nullptr;
}

PyObject* iterate(PyObject* self) { return length(self) < 0 ? nullptr : PySeqIter_New(self); }

// a.reshape(2, 3) is a.reshape((2, 3)).
PyObject* with_integers(Function& function, PyObject* self, PyObject* integers) {
  PyObject* arguments[]{self,
                        PyTuple_Size(integers) == 1 ? PyTuple_GetItem(integers, 0) : integers};
  return invoke(function, arguments, 2);
}

}  // namespace

PyObject* reshape(PyObject* array, PyObject* arguments) {
  return with_integers(FUNCTION("", "reshape"), array, arguments);
}

PyObject* transpose(PyObject* array, PyObject* arguments) {
  if (PyTuple_Size(arguments) == 0) return get_transposed(array, nullptr);
  return with_integers(FUNCTION("", "transpose"), array, arguments);
}

PyObject* get_transposed(PyObject* array, void* /*unused*/) {
  return invoke(FUNCTION("", "transpose"), &array, 1);
}

PyObject* get_matrices_transposed(PyObject* array, void* /*unused*/) {
  return invoke(FUNCTION("", "matrix_transpose"), &array, 1);
}

PyType_Slot* add_indexing_slots(PyType_Slot* slots) {
  *slots++ = {Py_mp_subscript, as_slot(get_item)};
  *slots++ = {Py_mp_ass_subscript, as_slot(set_item)};
  *slots++ = {Py_sq_length, as_slot(length)};
  *slots++ = {Py_sq_item, as_slot(item_at)};
  *slots++ = {Py_tp_iter, as_slot(iterate)};
  return slots;
}

}  // namespace binding
