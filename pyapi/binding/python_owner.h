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
static ndb_array* borrow_from_python(ndb_device device, intptr_t stream, const ndb_view* view,
                                     uintptr_t owner) {
  const PyGILState_STATE state = PyGILState_Ensure();
  Py_INCREF((PyObject*)owner);
  PyGILState_Release(state);
  return ndb_array_borrow_on(device, stream, view, release_python_owner, (void*)owner);
}

/* Whether Python can still reach a NumPy array's memory, other than through the engine. It cannot
 * after `asarray(np.ones(n).reshape(-1, 2))`: each array in the chain of bases has one reference.
 */
static bool numpy_can_write(void* owner) {
  const PyGILState_STATE state = PyGILState_Ensure();
  PyObject* array = owner;
  while (array && array != Py_None && Py_REFCNT(array) == 1) {
    array = PyObject_GetAttrString(array, "base");
    Py_XDECREF(array); /* its view keeps it alive */
  }
  PyErr_Clear();
  PyGILState_Release(state);
  return array != Py_None;
}

/* For memory borrowed from `owner`, a NumPy array whose last base allocated it. */
static ndb_status track_numpy(ndb_array* array, uintptr_t owner) {
  return ndb_array_track_lender(array, numpy_can_write, (void*)owner);
}
