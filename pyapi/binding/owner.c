/* The base class of what owns a handle. It is in C because Python raises KeyboardInterrupt between
 * bytecodes: in a __del__ that is ignored, and after a long call it would drop the new handle. */
#include <Python.h>
#include <structmember.h>

typedef struct {
  PyObject ob_base;
  PyObject* handle;
} Owner;

static PyObject* release_name;

/* Unlike a finalizer, this runs only once no other object of a dead cycle can use the handle. */
static void destroy(PyObject* self) {
  PyTypeObject* kind = Py_TYPE(self);
  PyObject* handle = ((Owner*)self)->handle;
  if (handle) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    /* This fails only when an exiting interpreter has emptied the class. */
    Py_XDECREF(PyObject_CallMethodObjArgs((PyObject*)kind, release_name, handle, NULL));
    PyErr_Restore(type, value, traceback);
    Py_DECREF(handle);
  }
  ((freefunc)PyType_GetSlot(kind, Py_tp_free))(self);
  Py_DECREF(kind);
}

static PyObject* from_call(PyObject* kind, PyObject* call) {
  PyObject* function = PyTuple_GetItem(call, 0);
  PyObject* arguments = function ? PyTuple_GetSlice(call, 1, PY_SSIZE_T_MAX) : NULL;
  Owner* owner = arguments ? (Owner*)PyType_GenericAlloc((PyTypeObject*)kind, 0) : NULL;
  if (owner) owner->handle = PyObject_CallObject(function, arguments);
  if (owner && !owner->handle) Py_CLEAR(owner);
  Py_XDECREF(arguments);
  return (PyObject*)owner;
}

static PyMethodDef methods[] = {{"_from_call", from_call, METH_CLASS | METH_VARARGS, NULL}, {0}};
static PyMemberDef members[] = {{"_handle", T_OBJECT_EX, offsetof(Owner, handle), 0, NULL}, {0}};
static PyType_Slot slots[] = {
    {Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {Py_tp_members, members}, {0}};
static PyType_Spec spec = {"ndbridge._core._owner.Owner", sizeof(Owner), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "ndbridge._core._owner",
                                 .m_size = -1};

PyMODINIT_FUNC PyInit__owner(void) {
  release_name = PyUnicode_InternFromString("_release");
  PyObject* module = release_name ? PyModule_Create(&definition) : NULL;
  PyObject* kind = module ? PyType_FromSpec(&spec) : NULL;
  if (!kind || PyModule_AddType(module, (PyTypeObject*)kind) < 0) Py_CLEAR(module);
  Py_XDECREF(kind);
  return module;
}
