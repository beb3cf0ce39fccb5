// The extension that takes hot calls straight to the C ABI: NDArray, its operators, and every
// function of the engine's table.
#include "array.h"
#include "guards.h"

namespace binding {

Environment environment;

PyObject* slow_path(const char* name, std::initializer_list<PyObject*> arguments) {
  const Ref packed(
      sequence_of<false>(static_cast<Py_ssize_t>(arguments.size()),
                         [&](Py_ssize_t at) { return Py_XNewRef(arguments.begin()[at]); }));
  if (!packed) return nullptr;
  const Ref function(PyMapping_GetItemString(environment.slow_paths, name));
  return function ? PyObject_CallObject(function, packed) : nullptr;
}

PyObject* raise_failure() {
  if (PyErr_Occurred() != nullptr) return nullptr;
  if (ndb_last_status() == NDB_INTERRUPTED) return raise_interruption();
  const char* text = ndb_last_message();
  const long status = ndb_last_status();
  const Ref message(PyUnicode_DecodeUTF8(text, static_cast<Py_ssize_t>(strlen(text)), "replace"));
  const Ref key(PyLong_FromLong(status));
  if (!message || !key) return nullptr;
  PyObject* kind = PyDict_GetItem(environment.exceptions, key);
  PyErr_SetObject(kind != nullptr ? kind : PyExc_RuntimeError, message);
  return nullptr;
}

bool has_arguments(Py_ssize_t count, Py_ssize_t wanted) {
  if (count != wanted) PyErr_Format(PyExc_TypeError, "expected %zd arguments", wanted);
  return count == wanted;
}

namespace {

// configure(dtypes, device_names, exceptions, cast, address_type, handle_type)
PyObject* configure(PyObject* /*module*/, PyObject* arguments) {
  PyObject* dtypes = nullptr;
  Environment& all = environment;
  if (PyArg_ParseTuple(Py_NewRef(arguments), "O!O!O!OOO", &PyTuple_Type, &dtypes, &PyTuple_Type,
                       &all.device_names, &PyDict_Type, &all.exceptions, &all.cast,
                       &all.address_type, &all.handle_type) == 0)
    return nullptr;
  for (int code = 0; code < kDTypeCount; ++code) {
    all.dtypes[code] = PyTuple_GetItem(dtypes, code);
    if (all.dtypes[code] == nullptr) return nullptr;
    all.scalar_types[code] = PyObject_GetAttrString(all.dtypes[code], "type");
    if (all.scalar_types[code] == nullptr) return nullptr;
  }
  return Py_NewRef(Py_None);
}

PyMethodDef functions[] = {{"configure", configure, METH_VARARGS, nullptr}, {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                          "ndbridge._core._array",
                          nullptr,
                          -1,
                          functions,
                          nullptr,
                          nullptr,
                          nullptr,
                          nullptr};

}  // namespace
}  // namespace binding

// NOLINTNEXTLINE(bugprone-reserved-identifier): Python decides the name
PyMODINIT_FUNC PyInit__array() {
  using namespace binding;
  Ref module(PyModule_Create(&definition));
  environment.open_traces = PySet_New(nullptr);
  environment.script_traces = PySet_New(nullptr);
  environment.slow_paths = PyDict_New();
  const bool made =
      module && PyModule_AddObjectRef(module, "open_traces", environment.open_traces) == 0 &&
      PyModule_AddObjectRef(module, "script_traces", environment.script_traces) == 0 &&
      PyModule_AddObjectRef(module, "slow_paths", environment.slow_paths) == 0 &&
      PyModule_AddFunctions(module, gradient_functions) == 0 &&
      PyModule_AddFunctions(module, handle_functions) == 0 &&
      PyModule_AddFunctions(module, op_functions) == 0 && find_operators() &&
      add_array_type(module) && add_functions(module) && add_guards(module) &&
      add_shortcuts(module) && add_interop(module) && add_interrupts(module);
  return made ? module.release() : nullptr;
}
