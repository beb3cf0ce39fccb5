/* Lets the engine borrow memory that a Python object owns. */
#include "ndbridge.h"

/* The last array may go on any thread, or after the interpreter has. */
static void release_python_owner(void* owner) {
  if (!Py_IsInitialized()) return;
  const PyGILState_STATE state = PyGILState_Ensure();
  Py_DECREF((PyObject*)owner);
  PyGILState_Release(state);
}

/* `owner` is the id of an object that the caller keeps alive for the call. */
static ndb_array* borrow_from_python(const ndb_view* view, uintptr_t owner) {
  const PyGILState_STATE state = PyGILState_Ensure();
  Py_INCREF((PyObject*)owner);
  PyGILState_Release(state);
  return ndb_array_borrow(view, release_python_owner, (void*)owner);
}
