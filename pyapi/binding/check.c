/* The two parts of guards that Python is too slow for: their check before every call of a compiled
 * function, and the profile hook that records them. */
#include <Python.h>
#include <string.h>

#include "ndbridge.h"

static PyObject* globals_name;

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

static int is_skipped(PyObject* skipped, PyObject* frame) {
  PyObject* globals = PyObject_GetAttr(frame, globals_name);
  PyObject* id = globals ? PyLong_FromVoidPtr(globals) : NULL;
  const int found = id ? PySet_Contains(skipped, id) : -1;
  Py_XDECREF(id);
  Py_XDECREF(globals);
  return found;
}

/* on_event(skipped, handler, interrupts, frame, event, argument) gives the last three to `handler`,
 * unless the id of the frame's globals is in the set `skipped`.
 *
 * A Ctrl-C in the handler would be lost if a generator is being closed. So it waits in the list
 * `interrupts` for the next call of a C function. */
static PyObject* on_event(PyObject* module, PyObject* const* arguments, Py_ssize_t count) {
  (void)module;
  if (count != 6 || !PyList_Check(arguments[2])) {
    PyErr_BadArgument();
    return NULL;
  }
  PyObject* interrupts = arguments[2];
  if (PyList_Size(interrupts) && PyUnicode_CompareWithASCIIString(arguments[4], "c_call") == 0) {
    PyObject* interrupt = PyObject_CallMethod(interrupts, "pop", NULL);
    if (interrupt) PyErr_SetObject((PyObject*)Py_TYPE(interrupt), interrupt);
    Py_XDECREF(interrupt);
    return NULL;
  }
  const int skips = is_skipped(arguments[0], arguments[3]);
  if (skips) return skips < 0 ? NULL : Py_NewRef(Py_None);
  PyObject* result =
      PyObject_CallFunctionObjArgs(arguments[1], arguments[3], arguments[4], arguments[5], NULL);
  if (result || PyErr_ExceptionMatches(PyExc_Exception)) return result;
  PyObject *type, *interrupt, *traceback;
  PyErr_Fetch(&type, &interrupt, &traceback);
  PyErr_NormalizeException(&type, &interrupt, &traceback);
  const int failed = PyList_Append(interrupts, interrupt);
  Py_DECREF(type);
  Py_DECREF(interrupt);
  Py_XDECREF(traceback);
  return failed ? NULL : Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {
    {"on_event", (PyCFunction)(void (*)(void))on_event, METH_FASTCALL, NULL},
    {"all_hold", (PyCFunction)(void (*)(void))all_hold, METH_FASTCALL, NULL},
    {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "ndbridge._core._check",
                                 .m_size = -1, .m_methods = functions};

PyMODINIT_FUNC PyInit__check(void) {
  globals_name = PyUnicode_InternFromString("f_globals");
  return globals_name ? PyModule_Create(&definition) : NULL;
}
