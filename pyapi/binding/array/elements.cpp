// An array's elements as Python objects.
#include "call.h"

namespace binding {
namespace {

template <class T>
T load(const ndb_view& view, int64_t offset) {
  return static_cast<const T*>(view.data)[offset];
}

template <class T>
PyObject* complex_element(const ndb_view& view, int64_t offset) {
  return PyComplex_FromDoubles(load<T>(view, 2 * offset), load<T>(view, 2 * offset + 1));
}

PyObject* element(const ndb_view& view, int64_t offset) {
  switch (view.dtype) {
    case NDB_BOOL:
      return PyBool_FromLong(load<uint8_t>(view, offset));
    case NDB_INT8:
      return PyLong_FromLong(load<int8_t>(view, offset));
    case NDB_INT16:
      return PyLong_FromLong(load<int16_t>(view, offset));
    case NDB_INT32:
      return PyLong_FromLong(load<int32_t>(view, offset));
    case NDB_INT64:
      return PyLong_FromLongLong(load<int64_t>(view, offset));
    case NDB_UINT8:
      return PyLong_FromLong(load<uint8_t>(view, offset));
    case NDB_UINT16:
      return PyLong_FromLong(load<uint16_t>(view, offset));
    case NDB_UINT32:
      return PyLong_FromLongLong(load<uint32_t>(view, offset));
    case NDB_UINT64:
      return PyLong_FromUnsignedLongLong(load<uint64_t>(view, offset));
    case NDB_FLOAT32:
      return PyFloat_FromDouble(load<float>(view, offset));
    case NDB_COMPLEX64:
      return complex_element<float>(view, offset);
    case NDB_COMPLEX128:
      return complex_element<double>(view, offset);
    default:
      return PyFloat_FromDouble(load<double>(view, offset));
  }
}

PyObject* nested(const ndb_view& view, int axis, int64_t offset) {
  if (axis == view.rank) return element(view, offset);
  return sequence_of<true>(view.shape[axis], [&](Py_ssize_t at) {
    const int64_t next = offset + at * view.strides[axis];
    return axis + 1 == view.rank ? element(view, next) : nested(view, axis + 1, next);
  });
}

// Calls `read` on the elements, which `use` needs. It `keeps_gradient` if no gradient is lost by
// it.
template <class Read>
PyObject* reading(PyObject* self, const char* use, bool keeps_gradient, const Read& read) {
  const Ref array(is_concrete(self) && as_array(self).device == NDB_CPU
                      ? Py_NewRef(self)
                      : slow_path("on_host", {self, Ref(PyUnicode_FromString(use)),
                                              keeps_gradient ? Py_True : Py_False}));
  if (!array) return nullptr;
  ndb_array_info info;
  return ndb_array_read(as_array(array).handle, &info) == NDB_OK ? read(info.view)
                                                                 : raise_failure();
}

PyObject* only_element(PyObject* self, const char* use, bool keeps_gradient = false) {
  return reading(self, use, keeps_gradient, [&](const ndb_view& view) {
    long long size = 1;
    for (int axis = 0; axis < view.rank; ++axis) size *= view.shape[axis];
    if (size == 1) return element(view, 0);
    return PyErr_Format(PyExc_ValueError,
                        "only an array of one element can be %s; this one has %lld", use, size);
  });
}

int to_bool(PyObject* self) {
  const Ref number(only_element(self, "the condition of a Python `if` or `while`", true));
  return number ? PyObject_IsTrue(number) : -1;
}

PyObject* to_float(PyObject* self) {
  const Ref number(only_element(self, "turned into a Python float"));
  return number ? PyNumber_Float(number) : nullptr;
}

PyObject* to_int(PyObject* self) {
  const Ref number(only_element(self, "turned into a Python int", true));
  return number ? PyNumber_Long(number) : nullptr;
}

PyObject* to_index(PyObject* self) {
  const Array& array = as_array(self);
  if (array.rank == 0 && array.dtype != NDB_BOOL && array.dtype < NDB_FLOAT32)
    return only_element(self, "an index or a length");
  return PyErr_Format(PyExc_TypeError,
                      "only an integer array without axes can be an index or a length");
}

}  // namespace

PyObject* item(PyObject* array, PyObject* /*unused*/) {
  return only_element(array, "read with item()");
}

PyObject* tolist(PyObject* array, PyObject* /*unused*/) {
  const Call call;  // making a list can run a finalizer, which may replace the handle
  return reading(array, "read with tolist()", false,
                 [](const ndb_view& view) { return nested(view, 0, 0); });
}

PyType_Slot* add_element_slots(PyType_Slot* slots) {
  *slots++ = {Py_nb_bool, as_slot(to_bool)};
  *slots++ = {Py_nb_float, as_slot(to_float)};
  *slots++ = {Py_nb_int, as_slot(to_int)};
  *slots++ = {Py_nb_index, as_slot(to_index)};
  return slots;
}

}  // namespace binding
