/* The profile hook that records a trace's guards, for which Python is too slow. */
#include <Python.h>

static PyObject* globals_name;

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
    {"on_event", (PyCFunction)(void (*)(void))on_event, METH_FASTCALL, NULL}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "ndbridge._core._check",
                                 .m_size = -1, .m_methods = functions};

PyMODINIT_FUNC PyInit__check(void) {
  globals_name = PyUnicode_InternFromString("f_globals");
  return globals_name ? PyModule_Create(&definition) : NULL;
}
