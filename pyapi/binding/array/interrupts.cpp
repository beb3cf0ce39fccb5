// Lets Ctrl-C, or any signal whose handler raises, stop a long loop.
#include "module.h"

namespace binding {
namespace {

// What a handler raised. It waits here for the engine's call to end, since cffi would take an
// exception that is already set for a fault of its own.
thread_local PyObject* raised[3] = {};

bool is_interrupted() {
  if (Py_IsInitialized() == 0 || PyGILState_GetThisThreadState() == nullptr) return false;
  const PyGILState_STATE state = PyGILState_Ensure();
  const bool interrupted = PyErr_Occurred() == nullptr && PyErr_CheckSignals() < 0;
  if (interrupted) {
    for (PyObject*& stale : raised) Py_CLEAR(stale);
    PyErr_Fetch(&raised[0], &raised[1], &raised[2]);
  }
  PyGILState_Release(state);
  return interrupted;
}

PyMethodDef functions[] = {
    {"raise_interruption", [](PyObject*, PyObject*) { return raise_interruption(); }, METH_NOARGS,
     nullptr},
    {}};

}  // namespace

PyObject* raise_interruption() {
  if (raised[0] == nullptr) {
    PyErr_SetNone(PyExc_KeyboardInterrupt);  // a JVM in this process saw it first
    return nullptr;
  }
  PyErr_Restore(std::exchange(raised[0], nullptr), std::exchange(raised[1], nullptr),
                std::exchange(raised[2], nullptr));
  return nullptr;
}

bool add_interrupts(PyObject* module) {
  if (ndb_add_interrupt_check(is_interrupted) != NDB_OK) return PyErr_NoMemory() != nullptr;
  return PyModule_AddFunctions(module, functions) == 0;
}

}  // namespace binding
