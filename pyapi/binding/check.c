/* Checks a trace's guards. It is in C because every call of a compiled function waits for it. */
#include <Python.h>
#include <string.h>

#include "ndbridge.h"

/* The same object, or equal plain values of one type. Floats go by their bits: 0.0 is not -0.0. */
static bool alike(PyObject* a, PyObject* b) {
  if (a == b) return true;
  if (Py_TYPE(a) != Py_TYPE(b)) return false;
  if (PyFloat_CheckExact(a)) {
    const double values[] = {PyFloat_AsDouble(a), PyFloat_AsDouble(b)};
    return memcmp(&values[0], &values[1], sizeof(double)) == 0;
  }
  if (PyLong_CheckExact(a) || PyUnicode_CheckExact(a) || PyBytes_CheckExact(a)) {
    return PyObject_RichCompareBool(a, b, Py_EQ) == 1;
  }
  if (!PyTuple_CheckExact(a) || PyTuple_Size(a) != PyTuple_Size(b)) return false;
  if (Py_EnterRecursiveCall("")) {
    PyErr_Clear();
    return false;
  }
  Py_ssize_t left = PyTuple_Size(a);
  while (left > 0 && alike(PyTuple_GetItem(a, left - 1), PyTuple_GetItem(b, left - 1))) --left;
  Py_LeaveRecursiveCall();
  return left == 0;
}

/* A guard is (read, arguments, value, ...), and holds if `read(*arguments)` is still that value.
 * With None to read, the arguments are a dict, a key and a default. -1 stands for an exception. */
static int holds(PyObject* guard) {
  PyObject* read = PyTuple_GetItem(guard, 0);
  PyObject* arguments = PyTuple_GetItem(guard, 1);
  PyObject* value = PyTuple_GetItem(guard, 2);
  if (read == Py_None) {
    PyObject* item =
        PyDict_GetItemWithError(PyTuple_GetItem(arguments, 0), PyTuple_GetItem(arguments, 1));
    if (!item && PyErr_Occurred()) return -1;
    return alike(item ? item : PyTuple_GetItem(arguments, 2), value);
  }
  PyObject* present = PyObject_Call(read, arguments, NULL);
  if (!present) return -1;
  const bool same = alike(present, value);
  Py_DECREF(present);
  return same;
}

static int arrays_hold(const ndb_reads* reads) {
  if (ndb_reads_untouched(reads)) return true;
  bool unchanged = false; /* and so after a failure, which the new trace will meet and report */
  PyThreadState* state = PyEval_SaveThread();
  ndb_reads_unchanged(reads, &unchanged);
  PyEval_RestoreThread(state);
  return unchanged;
}

/* all_hold(guards, reads): a tuple of guards, and the address of an ndb_reads or None. */
static PyObject* all_hold(PyObject* module, PyObject* const* arguments, Py_ssize_t count) {
  (void)module;
  if (count != 2 || !PyTuple_Check(arguments[0])) {
    PyErr_BadArgument();
    return NULL;
  }
  int held = true;
  for (Py_ssize_t at = 0, end = PyTuple_Size(arguments[0]); held > 0 && at < end; ++at) {
    held = holds(PyTuple_GetItem(arguments[0], at));
  }
  if (held > 0 && arguments[1] != Py_None) held = arrays_hold(PyLong_AsVoidPtr(arguments[1]));
  return held < 0 ? NULL : PyBool_FromLong(held);
}

static PyMethodDef functions[] = {
    {"all_hold", (PyCFunction)(void (*)(void))all_hold, METH_FASTCALL, NULL}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "ndbridge._core._check",
                                 .m_size = -1, .m_methods = functions};

PyMODINIT_FUNC PyInit__check(void) { return PyModule_Create(&definition); }
