#include "guards.h"

#include <bit>

namespace binding {
namespace {

PyObject* builtin_getattr;

// The same object, or equal plain values of one type. Floats go by their bits: 0.0 is not -0.0.
bool alike(PyObject* a, PyObject* b) {
  if (a == b) return true;
  if (Py_TYPE(a) != Py_TYPE(b)) return false;
  if (PyFloat_CheckExact(a))
    return std::bit_cast<uint64_t>(PyFloat_AsDouble(a)) ==
           std::bit_cast<uint64_t>(PyFloat_AsDouble(b));
  if (PyLong_CheckExact(a) || PyUnicode_CheckExact(a) || PyBytes_CheckExact(a))
    return PyObject_RichCompareBool(a, b, Py_EQ) == 1;
  if (!PyTuple_CheckExact(a) || PyTuple_Size(a) != PyTuple_Size(b)) return false;
  if (Py_EnterRecursiveCall("") != 0) {
    PyErr_Clear();
    return false;
  }
  Py_ssize_t left = PyTuple_Size(a);
  while (left > 0 && alike(PyTuple_GetItem(a, left - 1), PyTuple_GetItem(b, left - 1))) --left;
  Py_LeaveRecursiveCall();
  return left == 0;
}

// all_hold(guards, reads): a tuple of guards, and the address of an ndb_reads or None.
PyObject* all_hold(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  const Py_ssize_t guards = has_arguments(count, 2) ? PyTuple_Size(arguments[0]) : -1;
  int held = guards < 0 ? -1 : 1;
  for (Py_ssize_t at = 0; held > 0 && at < guards; ++at)
    held = Guard(PyTuple_GetItem(arguments[0], at)).holds();
  if (held > 0 && arguments[1] != Py_None)
    held = arrays_hold(static_cast<ndb_reads*>(PyLong_AsVoidPtr(arguments[1]))) ? 1 : 0;
  return held < 0 ? nullptr : PyBool_FromLong(held);
}

PyMethodDef functions[] = {{"all_hold", as_method(all_hold), METH_FASTCALL, nullptr}, {}};

}  // namespace

Guard::Guard(PyObject* guard)
    : first_(PyTuple_GetItem(guard, 0)),
      second_(PyTuple_GetItem(guard, 1)),
      value_(PyTuple_GetItem(guard, 2)) {
  if (first_ == Py_None) {
    kind_ = Kind::item;
    default_ = PyTuple_GetItem(second_, 2);
  } else if (first_ == builtin_getattr && PyTuple_Size(second_) == 2) {
    kind_ = Kind::attribute;
  } else {
    return;
  }
  first_ = PyTuple_GetItem(second_, 0);
  second_ = PyTuple_GetItem(second_, 1);
}

int Guard::holds() const {
  if (kind_ == Kind::item) {
    PyObject* item = PyDict_GetItemWithError(first_, second_);
    if (item == value_) return 1;
    if (item == nullptr && PyErr_Occurred() != nullptr) return -1;
    return alike(item != nullptr ? item : default_, value_) ? 1 : 0;
  }
  const Ref present(kind_ == Kind::attribute ? PyObject_GetAttr(first_, second_)
                                             : PyObject_Call(first_, second_, nullptr));
  if (!present) return -1;
  return alike(present, value_) ? 1 : 0;
}

bool arrays_hold(const ndb_reads* reads) {
  if (ndb_reads_untouched(reads)) return true;
  bool unchanged = false;  // and so after a failure, which the new trace will meet and report
  PyThreadState* state = PyEval_SaveThread();
  ndb_reads_unchanged(reads, &unchanged);
  PyEval_RestoreThread(state);
  return unchanged;
}

bool add_guards(PyObject* module) {
  builtin_getattr = PyMapping_GetItemString(PyEval_GetBuiltins(), "getattr");
  return builtin_getattr != nullptr && PyModule_AddFunctions(module, functions) == 0;
}

}  // namespace binding
